// NEON: 2 doubles to a vector. kernels.py describes the functions and this format.
// v8 to v15 belong to the caller.

// x0: turns, x1: vectors
multiply_add:
    ldp q30, q31, [x1]                      // = 3e7c40ad
    movi v0.2d, 0                           // = 00e4006f
    movi v1.2d, 0                           // = 01e4006f
    movi v2.2d, 0                           // = 02e4006f
    movi v3.2d, 0                           // = 03e4006f
    movi v4.2d, 0                           // = 04e4006f
    movi v5.2d, 0                           // = 05e4006f
    movi v6.2d, 0                           // = 06e4006f
    movi v7.2d, 0                           // = 07e4006f
    movi v16.2d, 0                          // = 10e4006f
    movi v17.2d, 0                          // = 11e4006f
    movi v18.2d, 0                          // = 12e4006f
    movi v19.2d, 0                          // = 13e4006f
    movi v20.2d, 0                          // = 14e4006f
    movi v21.2d, 0                          // = 15e4006f
    movi v22.2d, 0                          // = 16e4006f
    movi v23.2d, 0                          // = 17e4006f
    movi v24.2d, 0                          // = 18e4006f
    movi v25.2d, 0                          // = 19e4006f
    movi v26.2d, 0                          // = 1ae4006f
    movi v27.2d, 0                          // = 1be4006f
1:
    fmla v0.2d, v30.2d, v31.2d              // = c0cf7f4e
    fmla v1.2d, v30.2d, v31.2d              // = c1cf7f4e
    fmla v2.2d, v30.2d, v31.2d              // = c2cf7f4e
    fmla v3.2d, v30.2d, v31.2d              // = c3cf7f4e
    fmla v4.2d, v30.2d, v31.2d              // = c4cf7f4e
    fmla v5.2d, v30.2d, v31.2d              // = c5cf7f4e
    fmla v6.2d, v30.2d, v31.2d              // = c6cf7f4e
    fmla v7.2d, v30.2d, v31.2d              // = c7cf7f4e
    fmla v16.2d, v30.2d, v31.2d             // = d0cf7f4e
    fmla v17.2d, v30.2d, v31.2d             // = d1cf7f4e
    fmla v18.2d, v30.2d, v31.2d             // = d2cf7f4e
    fmla v19.2d, v30.2d, v31.2d             // = d3cf7f4e
    fmla v20.2d, v30.2d, v31.2d             // = d4cf7f4e
    fmla v21.2d, v30.2d, v31.2d             // = d5cf7f4e
    fmla v22.2d, v30.2d, v31.2d             // = d6cf7f4e
    fmla v23.2d, v30.2d, v31.2d             // = d7cf7f4e
    fmla v24.2d, v30.2d, v31.2d             // = d8cf7f4e
    fmla v25.2d, v30.2d, v31.2d             // = d9cf7f4e
    fmla v26.2d, v30.2d, v31.2d             // = dacf7f4e
    fmla v27.2d, v30.2d, v31.2d             // = dbcf7f4e
    subs x0, x0, 1                          // = 000400f1
    b.ne 1b                                 // = 61fdff54
    fadd v0.2d, v0.2d, v1.2d                // = 00d4614e
    fadd v0.2d, v0.2d, v2.2d                // = 00d4624e
    fadd v0.2d, v0.2d, v3.2d                // = 00d4634e
    fadd v0.2d, v0.2d, v4.2d                // = 00d4644e
    fadd v0.2d, v0.2d, v5.2d                // = 00d4654e
    fadd v0.2d, v0.2d, v6.2d                // = 00d4664e
    fadd v0.2d, v0.2d, v7.2d                // = 00d4674e
    fadd v0.2d, v0.2d, v16.2d               // = 00d4704e
    fadd v0.2d, v0.2d, v17.2d               // = 00d4714e
    fadd v0.2d, v0.2d, v18.2d               // = 00d4724e
    fadd v0.2d, v0.2d, v19.2d               // = 00d4734e
    fadd v0.2d, v0.2d, v20.2d               // = 00d4744e
    fadd v0.2d, v0.2d, v21.2d               // = 00d4754e
    fadd v0.2d, v0.2d, v22.2d               // = 00d4764e
    fadd v0.2d, v0.2d, v23.2d               // = 00d4774e
    fadd v0.2d, v0.2d, v24.2d               // = 00d4784e
    fadd v0.2d, v0.2d, v25.2d               // = 00d4794e
    fadd v0.2d, v0.2d, v26.2d               // = 00d47a4e
    fadd v0.2d, v0.2d, v27.2d               // = 00d47b4e
    str q0, [x1]                            // = 2000803d
    ret                                     // = c0035fd6

// x0: a, x1: b, x2: c, x3: bytes, x4: vectors
triad_streaming:
    ldr q16, [x4]                           // = 9000c03d
1:
    ldp q0, q1, [x1]                        // = 200440ad
    ldp q2, q3, [x1, 32]                    // = 220c41ad
    ldp q4, q5, [x2]                        // = 441440ad
    ldp q6, q7, [x2, 32]                    // = 461c41ad
    fmla v0.2d, v4.2d, v16.2d               // = 80cc704e
    fmla v1.2d, v5.2d, v16.2d               // = a1cc704e
    fmla v2.2d, v6.2d, v16.2d               // = c2cc704e
    fmla v3.2d, v7.2d, v16.2d               // = e3cc704e
    stnp q0, q1, [x0]                       // = 000400ac
    stnp q2, q3, [x0, 32]                   // = 020c01ac
    add x0, x0, 64                          // = 00000191
    add x1, x1, 64                          // = 21000191
    add x2, x2, 64                          // = 42000191
    subs x3, x3, 64                         // = 630001f1
    b.ne 1b                                 // = 41feff54
    ret                                     // = c0035fd6

// The same, with ordinary stores
triad_cached:
    ldr q16, [x4]                           // = 9000c03d
1:
    ldp q0, q1, [x1]                        // = 200440ad
    ldp q2, q3, [x1, 32]                    // = 220c41ad
    ldp q4, q5, [x2]                        // = 441440ad
    ldp q6, q7, [x2, 32]                    // = 461c41ad
    fmla v0.2d, v4.2d, v16.2d               // = 80cc704e
    fmla v1.2d, v5.2d, v16.2d               // = a1cc704e
    fmla v2.2d, v6.2d, v16.2d               // = c2cc704e
    fmla v3.2d, v7.2d, v16.2d               // = e3cc704e
    stp q0, q1, [x0]                        // = 000400ad
    stp q2, q3, [x0, 32]                    // = 020c01ad
    add x0, x0, 64                          // = 00000191
    add x1, x1, 64                          // = 21000191
    add x2, x2, 64                          // = 42000191
    subs x3, x3, 64                         // = 630001f1
    b.ne 1b                                 // = 41feff54
    ret                                     // = c0035fd6

// x0: array, x1: bytes, x2: vectors
fill:
    ldp q0, q1, [x2]                        // = 400440ad
1:
    str q0, [x0], 16                        // = 0004813c
    fadd v0.2d, v0.2d, v1.2d                // = 00d4614e
    subs x1, x1, 16                         // = 214000f1
    b.ne 1b                                 // = a1ffff54
    ret                                     // = c0035fd6

// x0: array, x1: bytes, x2: vectors
compare:
    ldp q0, q1, [x2]                        // = 400440ad
    movi v2.2d, 0                           // = 02e4006f
1:
    ldr q3, [x0], 16                        // = 0304c13c
    eor v3.16b, v3.16b, v0.16b              // = 631c206e
    orr v2.16b, v2.16b, v3.16b              // = 421ca34e
    fadd v0.2d, v0.2d, v1.2d                // = 00d4614e
    subs x1, x1, 16                         // = 214000f1
    b.ne 1b                                 // = 61ffff54
    str q2, [x2]                            // = 4200803d
    ret                                     // = c0035fd6

// x0: turns, x1: step
add_chain:
    mov x2, 0                               // = 020080d2
1:
    add x2, x2, x1                          // = 4200018b
    add x2, x2, x1                          // = 4200018b
    add x2, x2, x1                          // = 4200018b
    add x2, x2, x1                          // = 4200018b
    add x2, x2, x1                          // = 4200018b
    add x2, x2, x1                          // = 4200018b
    add x2, x2, x1                          // = 4200018b
    add x2, x2, x1                          // = 4200018b
    subs x0, x0, 1                          // = 000400f1
    b.ne 1b                                 // = e1feff54
    mov x0, x2                              // = e00302aa
    ret                                     // = c0035fd6

// x0: memory, x1: bytes, x2: multiplier
link:
    sub x5, x1, 1                           // = 250400d1
    mov x3, 0                               // = 030080d2
1:
    mul x4, x3, x2                          // = 647c029b
    add x4, x4, 128                         // = 84000291
    and x4, x4, x5                          // = 8400058a
    add x4, x4, x0                          // = 8400008b
    str x4, [x0, x3]                        // = 046823f8
    add x3, x3, 128                         // = 63000291
    cmp x3, x1                              // = 7f0001eb
    b.lo 1b                                 // = 23ffff54
    dsb sy                                  // = 9f3f03d5
2:
    dc civac, x0                            // = 207e0bd5
    add x0, x0, 128                         // = 00000291
    subs x1, x1, 128                        // = 210002f1
    b.ne 2b                                 // = a1ffff54
    dsb sy                                  // = 9f3f03d5
    ret                                     // = c0035fd6

// x0: loads, x1: address
chase:
1:
    ldr x1, [x1]                            // = 210040f9
    subs x0, x0, 1                          // = 000400f1
    b.ne 1b                                 // = c1ffff54
    mov x0, x1                              // = e00301aa
    ret                                     // = c0035fd6
