/* All that the collectors ask of the operating system. linux.c and windows.c each give the whole of it.
 * Beyond this, a collector uses only standard C, pthread's mutexes and pthread_atfork, and <search.h>'s trees.
 * Paths and other text are UTF-8 on Windows. No function here changes errno or lets a thread be cancelled. */
#ifndef TRACEKIT_SYSTEM_H
#define TRACEKIT_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A library's file name differs by system: TK_LIBRARY("libcuda.so.1", "nvcuda.dll"). */
#ifdef _WIN32
#define TK_EXPORT __declspec(dllexport)
#define TK_LIBRARY(on_linux, on_windows) on_windows
#else
#define TK_EXPORT __attribute__((visibility("default")))
#define TK_LIBRARY(on_linux, on_windows) on_linux
#endif

enum { TK_PATH_BYTES = 4096, TK_NAME_BYTES = 64 };

/* Time, in nanoseconds. `tk_now` is the host's clock, which the recorder reads too. */
int64_t tk_now(void);
int64_t tk_unix_now(void);
void tk_sleep(int64_t duration_ns);
void tk_yield(void);

/* The process and its threads. */

/* An environment variable, or NULL. A program that runs with more rights than its caller has none. */
const char *tk_variable(const char *name);
uint32_t tk_process_id(void);
void tk_process_name(char name[TK_NAME_BYTES]);
/* Returns the calling thread's id. */
uint32_t tk_identify_thread(char name[TK_NAME_BYTES]);
/* False if the thread has ended. */
bool tk_name_of_thread(uint32_t id, char name[TK_NAME_BYTES]);
/* A thread of our own, which gets none of the program's signals. */
bool tk_start_thread(void *(*function)(void *));
/* Run a function at a normal exit, while other threads and the drivers still work. The last one given runs first. */
bool tk_at_exit(void (*function)(void));

/* Files. None stays open: programs close descriptors that they do not know, and the number would be reused. */

/* Make a new, empty file in `folder`, named PID-RANDOM and the suffix. Returns an errno. */
int tk_create_file(char path[TK_PATH_BYTES], const char *folder, const char *suffix);
/* Add `size` zeros at `offset`, the file's end, and map them. Both are multiples of 64 KiB. Returns an errno. */
int tk_map_new_part(const char *path, uint64_t offset, size_t size, void **mapped);
/* Map the start of a file, for a forked child too. NULL if it is missing or shorter. */
void *tk_map_start(const char *path, size_t size);
void tk_unmap(void *mapped, size_t size);
/* In one step, so that several processes can append to one file. */
bool tk_append_to_file(const char *path, const void *bytes, size_t size);
bool tk_rename_file(const char *path, const char *new_path);
void tk_remove_file(const char *path);
/* Take the lock that Python's `system.try_lock` takes, without waiting. `lock` stays NULL if another holds it. A process
 * that dies lets go of it, and a child does not inherit it. False if there is no such file. */
bool tk_try_lock(const char *path, void **lock);
void tk_unlock(void *lock);
/* False if there is no such file. */
bool tk_real_path(const char *path, char real[TK_PATH_BYTES]);
const char *tk_file_name(const char *path);

/* Libraries. */

/* NULL if it cannot be loaded, and then `tk_library_error` says why. */
void *tk_load_library(const char *path);
const char *tk_library_error(void);
/* NULL unless the program has loaded it. */
void *tk_loaded_library(const char *name);
/* The path of a loaded library whose file name starts with `prefix`. */
bool tk_find_loaded_library(const char *prefix, char path[TK_PATH_BYTES]);
void *tk_symbol(void *library, const char *name);
/* Whether the program, or a library that it has loaded for all to see, has this function. */
bool tk_program_has_symbol(const char *name);
/* Whether `address` lies in a library whose file name starts with `prefix`. */
bool tk_is_in_library(const void *address, const char *prefix);
/* Never unload the library that holds `address`. Pending work is read through its API's loader at exit. */
void tk_keep_loaded(const void *address);

/* A preloaded library that is built with linux_lookups.c or windows_lookups.c defines this. When Level Zero's loader
 * looks up a function and finds `found`, it gets what this returns. */
void *tk_answer_lookup(const char *name, void *found);

#endif
