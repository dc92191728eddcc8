// Hand-written kernels with no CFI. Each counts its argument down.
    .text
    .macro function name
    .globl \name
    .type \name, @function
\name:
    .endm

// As OpenBLAS's dgemm does, it keeps the stack pointer in rbx, and aligns a large buffer.
function keeps_sp_in_a_register
    sub   $0x60, %rsp
    mov   %rbx, (%rsp)
    mov   %rbp, 8(%rsp)
    mov   %rsp, %rbx
    sub   $0x7080, %rsp
    and   $-4096, %rsp
    xor   %ebp, %ebp
1:  dec   %rdi
    jnz   1b
    mov   %rbx, %rsp
    mov   (%rsp), %rbx
    mov   8(%rsp), %rbp
    add   $0x60, %rsp
    ret
    .size keeps_sp_in_a_register, . - keeps_sp_in_a_register

// As OpenSSL's kernels do, it keeps it in the frame. It calls another without CFI.
function keeps_sp_in_memory
    mov   %rsp, %rax
    push  %rbp
    push  %rbx
    sub   $0x9000, %rsp
    and   $-64, %rsp
    mov   %rax, 40(%rsp)
    mov   %rdi, %rbp
    shr   %rbp
    mov   %rbp, %rdi
    call  keeps_sp_in_a_register
1:  dec   %rbp
    jnz   1b
    mov   40(%rsp), %rsi
    mov   -8(%rsi), %rbp
    mov   -16(%rsi), %rbx
    lea   (%rsi), %rsp
    ret
    .size keeps_sp_in_memory, . - keeps_sp_in_memory

    .section .note.GNU-stack, "", @progbits
