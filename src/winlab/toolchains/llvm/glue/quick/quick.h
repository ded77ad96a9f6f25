/* quick.dll: cheaper forms of the calls that slow LLVM down under Wine. speed.py makes zig.exe import them. */
#pragma once
#define WIN32_LEAN_AND_MEAN
#include <malloc.h>
#include <stdlib.h>
#include <windows.h>

#define QUICK(name) __pragma(comment(linker, "/export:" #name "=quick_" #name)) WINAPI quick_##name

void open_heap(void);
