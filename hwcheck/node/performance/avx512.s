# AVX-512: 8 doubles to a vector. kernels.py describes the functions and this format.
.intel_syntax noprefix

# rdi: turns, rsi: vectors
multiply_add:
    vzeroall                                # = c5fc77
    vmovupd zmm16, [rsi]                    # = 62e1fd481006
    vmovupd zmm17, [rsi+64]                 # = 62e1fd48104e01
1:
    vfmadd231pd zmm0, zmm16, zmm17          # = 62b2fd40b8c1
    vfmadd231pd zmm1, zmm16, zmm17          # = 62b2fd40b8c9
    vfmadd231pd zmm2, zmm16, zmm17          # = 62b2fd40b8d1
    vfmadd231pd zmm3, zmm16, zmm17          # = 62b2fd40b8d9
    vfmadd231pd zmm4, zmm16, zmm17          # = 62b2fd40b8e1
    vfmadd231pd zmm5, zmm16, zmm17          # = 62b2fd40b8e9
    vfmadd231pd zmm6, zmm16, zmm17          # = 62b2fd40b8f1
    vfmadd231pd zmm7, zmm16, zmm17          # = 62b2fd40b8f9
    vfmadd231pd zmm8, zmm16, zmm17          # = 6232fd40b8c1
    vfmadd231pd zmm9, zmm16, zmm17          # = 6232fd40b8c9
    vfmadd231pd zmm10, zmm16, zmm17         # = 6232fd40b8d1
    vfmadd231pd zmm11, zmm16, zmm17         # = 6232fd40b8d9
    dec rdi                                 # = 48ffcf
    jnz 1b                                  # = 75b3
    vaddpd zmm0, zmm0, zmm1                 # = 62f1fd4858c1
    vaddpd zmm0, zmm0, zmm2                 # = 62f1fd4858c2
    vaddpd zmm0, zmm0, zmm3                 # = 62f1fd4858c3
    vaddpd zmm0, zmm0, zmm4                 # = 62f1fd4858c4
    vaddpd zmm0, zmm0, zmm5                 # = 62f1fd4858c5
    vaddpd zmm0, zmm0, zmm6                 # = 62f1fd4858c6
    vaddpd zmm0, zmm0, zmm7                 # = 62f1fd4858c7
    vaddpd zmm0, zmm0, zmm8                 # = 62d1fd4858c0
    vaddpd zmm0, zmm0, zmm9                 # = 62d1fd4858c1
    vaddpd zmm0, zmm0, zmm10                # = 62d1fd4858c2
    vaddpd zmm0, zmm0, zmm11                # = 62d1fd4858c3
    vmovupd [rsi], zmm0                     # = 62f1fd481106
    vzeroupper                              # = c5f877
    ret                                     # = c3

# rdi: a, rsi: b, rdx: c, rcx: bytes, r8: vectors
triad_streaming:
    vmovupd zmm4, [r8]                      # = 62d1fd481020
    xor eax, eax                            # = 31c0
1:
    vmovapd zmm0, [rsi+rax]                 # = 62f1fd48280406
    vmovapd zmm1, [rsi+rax+64]              # = 62f1fd48284c0601
    vfmadd231pd zmm0, zmm4, [rdx+rax]       # = 62f2dd48b80402
    vfmadd231pd zmm1, zmm4, [rdx+rax+64]    # = 62f2dd48b84c0201
    vmovntpd [rdi+rax], zmm0                # = 62f1fd482b0407
    vmovntpd [rdi+rax+64], zmm1             # = 62f1fd482b4c0701
    add rax, 128                            # = 480580000000
    cmp rax, rcx                            # = 4839c8
    jb 1b                                   # = 72c8
    sfence                                  # = 0faef8
    vzeroupper                              # = c5f877
    ret                                     # = c3

# The same, with ordinary stores
triad_cached:
    vmovupd zmm4, [r8]                      # = 62d1fd481020
    xor eax, eax                            # = 31c0
1:
    vmovapd zmm0, [rsi+rax]                 # = 62f1fd48280406
    vmovapd zmm1, [rsi+rax+64]              # = 62f1fd48284c0601
    vfmadd231pd zmm0, zmm4, [rdx+rax]       # = 62f2dd48b80402
    vfmadd231pd zmm1, zmm4, [rdx+rax+64]    # = 62f2dd48b84c0201
    vmovapd [rdi+rax], zmm0                 # = 62f1fd48290407
    vmovapd [rdi+rax+64], zmm1              # = 62f1fd48294c0701
    add rax, 128                            # = 480580000000
    cmp rax, rcx                            # = 4839c8
    jb 1b                                   # = 72c8
    vzeroupper                              # = c5f877
    ret                                     # = c3

# rdi: array, rsi: bytes, rdx: vectors
fill:
    vmovupd zmm0, [rdx]                     # = 62f1fd481002
    vmovupd zmm1, [rdx+64]                  # = 62f1fd48104a01
    add rsi, rdi                            # = 4801fe
1:
    vmovapd [rdi], zmm0                     # = 62f1fd482907
    vaddpd zmm0, zmm0, zmm1                 # = 62f1fd4858c1
    add rdi, 64                             # = 4883c740
    cmp rdi, rsi                            # = 4839f7
    jb 1b                                   # = 72eb
    vzeroupper                              # = c5f877
    ret                                     # = c3

# rdi: array, rsi: bytes, rdx: vectors
compare:
    vzeroall                                # = c5fc77
    vmovupd zmm0, [rdx]                     # = 62f1fd481002
    vmovupd zmm1, [rdx+64]                  # = 62f1fd48104a01
    add rsi, rdi                            # = 4801fe
1:
    vpxorq zmm3, zmm0, [rdi]                # = 62f1fd48ef1f
    vporq zmm2, zmm2, zmm3                  # = 62f1ed48ebd3
    vaddpd zmm0, zmm0, zmm1                 # = 62f1fd4858c1
    add rdi, 64                             # = 4883c740
    cmp rdi, rsi                            # = 4839f7
    jb 1b                                   # = 72e5
    vmovupd [rdx], zmm2                     # = 62f1fd481112
    vzeroupper                              # = c5f877
    ret                                     # = c3
