// Hand-written kernels with no CFI. Each counts its argument down.
    .text
    .macro function name
    .globl \name
    .type \name, @function
\name:
    .endm

#if defined(__x86_64__)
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
#else
// A leaf that saves what it uses, but not its return address.
function keeps_sp_in_a_register
    stp   x19, x29, [sp, #-0x60]!
    mov   x19, sp
    sub   x9, sp, #0x7000
    and   sp, x9, #-4096
    mov   x29, #0
1:  subs  x0, x0, #1
    b.ne  1b
    mov   sp, x19
    ldp   x19, x29, [sp], #0x60
    ret
    .size keeps_sp_in_a_register, . - keeps_sp_in_a_register

// It keeps the stack pointer in the frame, signs its return address, and calls another without CFI.
function keeps_sp_in_memory
    hint  #25  // paciasp
    stp   x20, x30, [sp, #-16]!
    mov   x10, sp
    sub   x9, sp, #0x9000
    and   sp, x9, #-64
    str   x10, [sp, #40]
    lsr   x20, x0, #1
    mov   x0, x20
    bl    keeps_sp_in_a_register
1:  subs  x20, x20, #1
    b.ne  1b
    ldr   x10, [sp, #40]
    mov   sp, x10
    ldp   x20, x30, [sp], #16
    hint  #29  // autiasp
    ret
    .size keeps_sp_in_memory, . - keeps_sp_in_memory
#endif

    .section .note.GNU-stack, "", @progbits
