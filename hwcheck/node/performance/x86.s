# What AVX2 and AVX-512 share. kernels.py describes the functions and this format.
.intel_syntax noprefix

# rdi: turns, rsi: step
add_chain:
    xor eax, eax                            # = 31c0
1:
    add rax, rsi                            # = 4801f0
    add rax, rsi                            # = 4801f0
    add rax, rsi                            # = 4801f0
    add rax, rsi                            # = 4801f0
    add rax, rsi                            # = 4801f0
    add rax, rsi                            # = 4801f0
    add rax, rsi                            # = 4801f0
    add rax, rsi                            # = 4801f0
    dec rdi                                 # = 48ffcf
    jnz 1b                                  # = 75e3
    ret                                     # = c3

# rdi: memory, rsi: bytes, rdx: multiplier
link:
    lea r8, [rsi-1]                         # = 4c8d46ff
    xor ecx, ecx                            # = 31c9
1:
    mov rax, rcx                            # = 4889c8
    imul rax, rdx                           # = 480fafc2
    add rax, 128                            # = 480580000000
    and rax, r8                             # = 4c21c0
    add rax, rdi                            # = 4801f8
    mov [rdi+rcx], rax                      # = 4889040f
    add rcx, 128                            # = 4881c180000000
    cmp rcx, rsi                            # = 4839f1
    jb 1b                                   # = 72dd
    mfence                                  # = 0faef0
2:
    clflush [rdi+rsi-128]                   # = 0fae7c3780
    sub rsi, 128                            # = 4881ee80000000
    jnz 2b                                  # = 75f2
    mfence                                  # = 0faef0
    ret                                     # = c3

# rdi: loads, rsi: address
chase:
    mov rax, rsi                            # = 4889f0
1:
    mov rax, [rax]                          # = 488b00
    dec rdi                                 # = 48ffcf
    jnz 1b                                  # = 75f8
    ret                                     # = c3
