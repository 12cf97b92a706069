# AVX2 with FMA: 4 doubles to a vector. kernels.py describes the functions and this format.
.intel_syntax noprefix

# rdi: turns, rsi: vectors
multiply_add:
    vzeroall                                # = c5fc77
    vmovupd ymm14, [rsi]                    # = c57d1036
    vmovupd ymm15, [rsi+32]                 # = c57d107e20
1:
    vfmadd231pd ymm0, ymm14, ymm15          # = c4c28db8c7
    vfmadd231pd ymm1, ymm14, ymm15          # = c4c28db8cf
    vfmadd231pd ymm2, ymm14, ymm15          # = c4c28db8d7
    vfmadd231pd ymm3, ymm14, ymm15          # = c4c28db8df
    vfmadd231pd ymm4, ymm14, ymm15          # = c4c28db8e7
    vfmadd231pd ymm5, ymm14, ymm15          # = c4c28db8ef
    vfmadd231pd ymm6, ymm14, ymm15          # = c4c28db8f7
    vfmadd231pd ymm7, ymm14, ymm15          # = c4c28db8ff
    vfmadd231pd ymm8, ymm14, ymm15          # = c4428db8c7
    vfmadd231pd ymm9, ymm14, ymm15          # = c4428db8cf
    vfmadd231pd ymm10, ymm14, ymm15         # = c4428db8d7
    vfmadd231pd ymm11, ymm14, ymm15         # = c4428db8df
    dec rdi                                 # = 48ffcf
    jnz 1b                                  # = 75bf
    vaddpd ymm0, ymm0, ymm1                 # = c5fd58c1
    vaddpd ymm0, ymm0, ymm2                 # = c5fd58c2
    vaddpd ymm0, ymm0, ymm3                 # = c5fd58c3
    vaddpd ymm0, ymm0, ymm4                 # = c5fd58c4
    vaddpd ymm0, ymm0, ymm5                 # = c5fd58c5
    vaddpd ymm0, ymm0, ymm6                 # = c5fd58c6
    vaddpd ymm0, ymm0, ymm7                 # = c5fd58c7
    vaddpd ymm0, ymm0, ymm8                 # = c4c17d58c0
    vaddpd ymm0, ymm0, ymm9                 # = c4c17d58c1
    vaddpd ymm0, ymm0, ymm10                # = c4c17d58c2
    vaddpd ymm0, ymm0, ymm11                # = c4c17d58c3
    vmovupd [rsi], ymm0                     # = c5fd1106
    vzeroupper                              # = c5f877
    ret                                     # = c3

# rdi: a, rsi: b, rdx: c, rcx: bytes, r8: vectors
triad_streaming:
    vmovupd ymm4, [r8]                      # = c4c17d1020
    xor eax, eax                            # = 31c0
1:
    vmovapd ymm0, [rsi+rax]                 # = c5fd280406
    vmovapd ymm1, [rsi+rax+32]              # = c5fd284c0620
    vmovapd ymm2, [rsi+rax+64]              # = c5fd28540640
    vmovapd ymm3, [rsi+rax+96]              # = c5fd285c0660
    vfmadd231pd ymm0, ymm4, [rdx+rax]       # = c4e2ddb80402
    vfmadd231pd ymm1, ymm4, [rdx+rax+32]    # = c4e2ddb84c0220
    vfmadd231pd ymm2, ymm4, [rdx+rax+64]    # = c4e2ddb8540240
    vfmadd231pd ymm3, ymm4, [rdx+rax+96]    # = c4e2ddb85c0260
    vmovntpd [rdi+rax], ymm0                # = c5fd2b0407
    vmovntpd [rdi+rax+32], ymm1             # = c5fd2b4c0720
    vmovntpd [rdi+rax+64], ymm2             # = c5fd2b540740
    vmovntpd [rdi+rax+96], ymm3             # = c5fd2b5c0760
    add rax, 128                            # = 480580000000
    cmp rax, rcx                            # = 4839c8
    jb 1b                                   # = 72ac
    sfence                                  # = 0faef8
    vzeroupper                              # = c5f877
    ret                                     # = c3

# The same, with ordinary stores
triad_cached:
    vmovupd ymm4, [r8]                      # = c4c17d1020
    xor eax, eax                            # = 31c0
1:
    vmovapd ymm0, [rsi+rax]                 # = c5fd280406
    vmovapd ymm1, [rsi+rax+32]              # = c5fd284c0620
    vmovapd ymm2, [rsi+rax+64]              # = c5fd28540640
    vmovapd ymm3, [rsi+rax+96]              # = c5fd285c0660
    vfmadd231pd ymm0, ymm4, [rdx+rax]       # = c4e2ddb80402
    vfmadd231pd ymm1, ymm4, [rdx+rax+32]    # = c4e2ddb84c0220
    vfmadd231pd ymm2, ymm4, [rdx+rax+64]    # = c4e2ddb8540240
    vfmadd231pd ymm3, ymm4, [rdx+rax+96]    # = c4e2ddb85c0260
    vmovapd [rdi+rax], ymm0                 # = c5fd290407
    vmovapd [rdi+rax+32], ymm1              # = c5fd294c0720
    vmovapd [rdi+rax+64], ymm2              # = c5fd29540740
    vmovapd [rdi+rax+96], ymm3              # = c5fd295c0760
    add rax, 128                            # = 480580000000
    cmp rax, rcx                            # = 4839c8
    jb 1b                                   # = 72ac
    vzeroupper                              # = c5f877
    ret                                     # = c3

# rdi: array, rsi: bytes, rdx: vectors
fill:
    vmovupd ymm0, [rdx]                     # = c5fd1002
    vmovupd ymm1, [rdx+32]                  # = c5fd104a20
    add rsi, rdi                            # = 4801fe
1:
    vmovapd [rdi], ymm0                     # = c5fd2907
    vaddpd ymm0, ymm0, ymm1                 # = c5fd58c1
    add rdi, 32                             # = 4883c720
    cmp rdi, rsi                            # = 4839f7
    jb 1b                                   # = 72ef
    vzeroupper                              # = c5f877
    ret                                     # = c3

# rdi: array, rsi: bytes, rdx: vectors
compare:
    vzeroall                                # = c5fc77
    vmovupd ymm0, [rdx]                     # = c5fd1002
    vmovupd ymm1, [rdx+32]                  # = c5fd104a20
    add rsi, rdi                            # = 4801fe
1:
    vxorpd ymm3, ymm0, [rdi]                # = c5fd571f
    vorpd ymm2, ymm2, ymm3                  # = c5ed56d3
    vaddpd ymm0, ymm0, ymm1                 # = c5fd58c1
    add rdi, 32                             # = 4883c720
    cmp rdi, rsi                            # = 4839f7
    jb 1b                                   # = 72eb
    vmovupd [rdx], ymm2                     # = c5fd1112
    vzeroupper                              # = c5f877
    ret                                     # = c3
