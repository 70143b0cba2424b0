/* call_on_stack(context, work, top) calls work(context, previous_top) with the stack pointer at `top`. The frame pointer
 * keeps the caller's stack, so that the unwinder and debuggers continue there. swapcontext would end the walk, and musl
 * lacks it. */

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
    mov %rsi, %rax
    mov %rbp, %rsi
    call *%rax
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
    mov x2, x1
    mov x1, x29
    blr x2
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

/* save_registers(registers) fills an array that is indexed by DWARF's numbers. */

    .globl save_registers
    .hidden save_registers
    .type save_registers, %function
    .balign 16
save_registers:
    .cfi_startproc
#if defined(__x86_64__)
    mov %rbx, 3 * 8(%rdi)
    mov %rbp, 6 * 8(%rdi)
    lea 8(%rsp), %rax
    mov %rax, 7 * 8(%rdi)
    mov %r12, 12 * 8(%rdi)
    mov %r13, 13 * 8(%rdi)
    mov %r14, 14 * 8(%rdi)
    mov %r15, 15 * 8(%rdi)
    mov (%rsp), %rax
    mov %rax, 16 * 8(%rdi)
#else
    stp x19, x20, [x0, 19 * 8]
    stp x21, x22, [x0, 21 * 8]
    stp x23, x24, [x0, 23 * 8]
    stp x25, x26, [x0, 25 * 8]
    stp x27, x28, [x0, 27 * 8]
    stp x29, x30, [x0, 29 * 8]
    mov x1, sp
    str x1, [x0, 31 * 8]
#endif
    ret
    .cfi_endproc
    .size save_registers, . - save_registers

    .section .note.GNU-stack, "", %progbits
