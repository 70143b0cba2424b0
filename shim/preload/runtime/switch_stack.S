/* call_on_stack(context, work, top) calls work(context) with the stack pointer at `top`. The frame pointer keeps the
 * caller's stack, so that the unwinder and debuggers continue there. swapcontext would end the walk, and musl lacks
 * it. */

    .text
    .globl call_on_stack
    .hidden call_on_stack
    .type call_on_stack, %function
    .balign 16
call_on_stack:
    .cfi_startproc
#if defined(__x86_64__)
    push %rbp
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %rbp, 0
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdx, %rsp
    call *%rsi
    leave
    .cfi_def_cfa %rsp, 8
    .cfi_restore %rbp
    ret
#elif defined(__aarch64__)
    stp x29, x30, [sp, -16]!
    .cfi_adjust_cfa_offset 16
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov sp, x2
    blr x1
    mov sp, x29
    .cfi_def_cfa_register sp
    ldp x29, x30, [sp], 16
    .cfi_adjust_cfa_offset -16
    .cfi_restore x29
    .cfi_restore x30
    ret
#else
#error "only x86-64 and aarch64 are supported"
#endif
    .cfi_endproc
    .size call_on_stack, . - call_on_stack

    .section .note.GNU-stack, "", %progbits
