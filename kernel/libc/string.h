#pragma once

#include <stddef.h>

void *memchr(const void *memory, int byte, size_t bytes);
int memcmp(const void *left, const void *right, size_t bytes);
void *memcpy(void *restrict to, const void *restrict from, size_t bytes);
void *memmove(void *to, const void *from, size_t bytes);
void *memset(void *memory, int byte, size_t bytes);
char *strcat(char *restrict to, const char *restrict from);
char *strchr(const char *text, int character);
int strcmp(const char *left, const char *right);
char *strcpy(char *restrict to, const char *restrict from);
size_t strcspn(const char *text, const char *rejected);
size_t strlen(const char *text);
char *strncat(char *restrict to, const char *restrict from, size_t limit);
int strncmp(const char *left, const char *right, size_t limit);
char *strncpy(char *restrict to, const char *restrict from, size_t bytes);
size_t strnlen(const char *text, size_t limit);
char *strpbrk(const char *text, const char *accepted);
char *strrchr(const char *text, int character);
size_t strspn(const char *text, const char *accepted);
char *strstr(const char *text, const char *part);
