#pragma once

#define GDB_CALLER_REGISTERS "rip rsp rbp"
/* In the order of enum reg. */
#define GDB_REGISTERS "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip"
