"""Uses PyTorch's own kernels, cuBLAS, cuDNN and cuFFT. Small whole numbers give the same results in every run."""

import torch  # type: ignore[import-not-found]

print("version", torch.__version__, flush=True)
matrix = torch.ones(64, 64, device="cuda")
picture, weights = torch.ones(1, 8, 16, 16, device="cuda"), torch.ones(8, 8, 3, 3, device="cuda")
for result in matrix + 1, matrix @ matrix, torch.nn.functional.conv2d(picture, weights), torch.fft.rfft(matrix).real:
    print(result.cpu().round().sum().item())
