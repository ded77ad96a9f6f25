/* One program under several names. It turns the command line of Microsoft's tool of that name into LLVM's. */
#pragma once
#define WIN32_LEAN_AND_MEAN
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The program is short-lived, so nothing is freed. */
typedef struct { wchar_t **at; int count; } Words;
typedef struct { char *at; size_t size; } Bytes; /* two zero bytes follow them */

extern wchar_t root[]; /* the toolset's folder */

/* text.c */
wchar_t *format(const wchar_t *pattern, ...);
void add(Words *words, const wchar_t *word);
void add_all(Words *words, Words more);
Words split(const wchar_t *line);
Words variable(const wchar_t *name);
wchar_t *join(Words words);
int is_option(const wchar_t *word);
int is_among(const wchar_t *word, const wchar_t *names, int fold_case);
int ends_with(const wchar_t *word, const wchar_t *end);
Bytes read_all(HANDLE from);
Bytes read_file(const wchar_t *path);
int write_file(const wchar_t *path, const void *bytes, size_t size);
int is_utf16(Bytes bytes);
wchar_t *decode(Bytes bytes);
char *utf8(const wchar_t *text);
wchar_t *temporary_file(void);

/* main.c */
DWORD run(const wchar_t *program, Words arguments, Bytes *errors);
DWORD run_llvm(const wchar_t *tool, Words arguments, Bytes *errors);
void say(Bytes errors);
_Noreturn void fail(int code, const wchar_t *message);
_Noreturn void lack(const wchar_t *what);

DWORD run_clang(Words arguments, Bytes *errors);
DWORD cl(Words given, int as_msvc);
DWORD link(Words given);
DWORD lib(Words given);
DWORD rc(Words given);
DWORD mt(Words given);
