#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "system/system.h"
#include "system/windows/imports.h"

enum { NS_PER_SECOND = 1000000000, MOST_EXIT_FUNCTIONS = 8 };

struct caller {
    int error;
    DWORD last_error;
};

static struct caller shield(void) {
    DWORD last_error = GetLastError();
    return (struct caller){errno, last_error};
}

static void restore(const struct caller *caller) {
    errno = caller->error;
    SetLastError(caller->last_error);
}

/* When the function returns, errno and GetLastError are the program's again. */
#define SHIELD_CALLER __attribute__((cleanup(restore), unused)) struct caller caller = shield()

static bool to_utf8(const wchar_t *wide, char *text, size_t size) {
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
}

/* A name that is too long is cut short. */
static void to_name(const wchar_t *wide, char name[TK_NAME_BYTES]) {
    int length = wcsnlen(wide, TK_NAME_BYTES - 1), size = 0;
    while (length && !(size = WideCharToMultiByte(CP_UTF8, 0, wide, length, name, TK_NAME_BYTES - 1, NULL, NULL)))
        length--;
    memset(name + size, 0, TK_NAME_BYTES - size);
}

/* Past MAX_PATH, a path needs its long form unless the program has asked for long paths. */
static const wchar_t *to_path(const char *path, wchar_t wide[TK_PATH_BYTES]) {
    enum { ROOM = 8 };
    wchar_t *start = wide + ROOM;
    int length = MultiByteToWideChar(CP_UTF8, 0, path, -1, start, TK_PATH_BYTES - ROOM);
    if (!length) return L"";
    for (wchar_t *slash = start; (slash = wcschr(slash, L'/'));) *slash = L'\\';
    if (length < MAX_PATH) return start;
    if (start[1] == L':') return wmemcpy(start - 4, L"\\\\?\\", 4);
    return start[1] == L'\\' && start[2] != L'?' ? wmemcpy(start - 6, L"\\\\?\\UNC", 7) : start;
}

/* The reader of the spool knows C's numbers. */
static int last_errno(void) {
    switch (GetLastError()) {
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
    case ERROR_DISK_QUOTA_EXCEEDED: return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT: return ENOMEM;
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND: return ENOENT;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION: return EACCES;
    default: return EIO;
    }
}

int tk_lock_mutex(pthread_mutex_t *mutex) { return AcquireSRWLockExclusive((SRWLOCK *)mutex), 0; }
int tk_unlock_mutex(pthread_mutex_t *mutex) { return ReleaseSRWLockExclusive((SRWLOCK *)mutex), 0; }

/* The same sum as Python's time.perf_counter_ns. */
int64_t tk_now(void) {
    static _Atomic int64_t known_hz;
    LARGE_INTEGER ticks, hz = {.QuadPart = atomic_load_explicit(&known_hz, memory_order_relaxed)};
    if (!hz.QuadPart && QueryPerformanceFrequency(&hz)) known_hz = hz.QuadPart;
    QueryPerformanceCounter(&ticks);
    return ticks.QuadPart / hz.QuadPart * NS_PER_SECOND + ticks.QuadPart % hz.QuadPart * NS_PER_SECOND / hz.QuadPart;
}

int64_t tk_unix_now(void) {
    static const int64_t from_1601_to_1970 = INT64_C(116444736000000000);
    FILETIME now;
    GetSystemTimePreciseAsFileTime(&now);
    return (((int64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) - from_1601_to_1970) * 100;
}

/* Sleep would wait for the system's next tick, which is up to 16 ms away. */
void tk_sleep(int64_t duration_ns) {
    SHIELD_CALLER;
    HANDLE timer = CreateWaitableTimerExW(NULL, NULL, CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, TIMER_ALL_ACCESS);
    LARGE_INTEGER from_now = {.QuadPart = -duration_ns / 100};
    if (timer && SetWaitableTimer(timer, &from_now, 0, NULL, NULL, FALSE)) WaitForSingleObject(timer, INFINITE);
    else Sleep((duration_ns + 999999) / 1000000);
    if (timer) CloseHandle(timer);
}

void tk_yield(void) { SwitchToThread(); }

/* Each is asked for once or twice, so its text is never freed. */
const char *tk_variable(const char *name) {
    SHIELD_CALLER;
    wchar_t wide_name[TK_NAME_BYTES], wide[TK_PATH_BYTES] = L"";
    char text[TK_PATH_BYTES];
    if (!MultiByteToWideChar(CP_UTF8, 0, name, -1, wide_name, TK_NAME_BYTES)) return NULL;
    DWORD length = GetEnvironmentVariableW(wide_name, wide, TK_PATH_BYTES);
    return length && length < TK_PATH_BYTES && to_utf8(wide, text, sizeof text) ? _strdup(text) : NULL;
}

uint32_t tk_process_id(void) { return GetCurrentProcessId(); }

void tk_process_name(char name[TK_NAME_BYTES]) {
    SHIELD_CALLER;
    wchar_t path[TK_PATH_BYTES] = L"";
    GetModuleFileNameW(NULL, path, TK_PATH_BYTES);
    const wchar_t *slash = wcsrchr(path, L'\\');
    to_name(slash ? slash + 1 : path, name);
}

/* Windows Server 2016 has the functions for threads' names only in this library. */
static void *thread_function(const char *name) { return tk_symbol(GetModuleHandleW(L"kernelbase.dll"), name); }

static void name_thread(HANDLE thread, char name[TK_NAME_BYTES]) {
    HRESULT(WINAPI * describe)(HANDLE, wchar_t **) = thread_function("GetThreadDescription");
    wchar_t *description = NULL;
    bool has_name = describe && SUCCEEDED(describe(thread, &description)) && *description;
    /* As on Linux, a thread with no name of its own goes by the program's. */
    if (has_name) to_name(description, name);
    else tk_process_name(name);
    LocalFree(description);
}

uint32_t tk_identify_thread(char name[TK_NAME_BYTES]) {
    SHIELD_CALLER;
    name_thread(GetCurrentThread(), name);
    return GetCurrentThreadId();
}

bool tk_name_of_thread(uint32_t id, char name[TK_NAME_BYTES]) {
    SHIELD_CALLER;
    HANDLE thread = OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, id);
    if (!thread) return false;
    name_thread(thread, name);
    return CloseHandle(thread);
}

static DWORD WINAPI run_thread(void *function) {
    HRESULT(WINAPI * set_name)(HANDLE, const wchar_t *) = thread_function("SetThreadDescription");
    if (set_name) set_name(GetCurrentThread(), L"tracekit");
    ((void *(*)(void *))function)(NULL);
    return 0;
}

bool tk_start_thread(void *(*function)(void *)) {
    SHIELD_CALLER;
    HANDLE thread = CreateThread(NULL, 0, run_thread, function, 0, NULL);
    return thread && CloseHandle(thread);
}

static void (*_Atomic exit_functions[MOST_EXIT_FUNCTIONS])(void);
static void(NTAPI *exit_process)(LONG status);

bool tk_at_exit(void (*function)(void)) {
    for (int i = 0; i < MOST_EXIT_FUNCTIONS; i++) {
        void (*found)(void) = NULL;
        if (atomic_compare_exchange_strong(&exit_functions[i], &found, function) || found == function) return true;
    }
    return false;
}

static void NTAPI before_exit(LONG status) {
    for (int i = MOST_EXIT_FUNCTIONS; i--;) {
        void (*function)(void) = atomic_exchange(&exit_functions[i], NULL);
        if (function) function();
    }
    exit_process(status);
}

/* A library's atexit runs only after Windows has ended the other threads, the driver's among them. ExitProcess and
 * the default answer to Ctrl-C both get there through RtlExitUserProcess, so we go ahead of that. */
__attribute__((constructor)) static void watch_exit(void) {
    SHIELD_CALLER;
    tk_keep_loaded(watch_exit);
    tk_replace_import(GetModuleHandleW(L"kernel32.dll"), "RtlExitUserProcess", before_exit, (void **)&exit_process);
    tk_replace_import(GetModuleHandleW(L"kernelbase.dll"), "RtlExitUserProcess", before_exit, (void **)&exit_process);
}

/* NULL if it cannot be opened. The recorder may read or remove it meanwhile. */
static HANDLE open_file(const char *path, DWORD access, DWORD creation) {
    wchar_t wide[TK_PATH_BYTES];
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE file = CreateFileW(to_path(path, wide), access, sharing, NULL, creation, FILE_ATTRIBUTE_NORMAL, NULL);
    return file == INVALID_HANDLE_VALUE ? NULL : file;
}

int tk_create_file(char path[TK_PATH_BYTES], const char *folder, const char *suffix) {
    SHIELD_CALLER;
    for (unsigned number = tk_now() / 100;; number++) {
        if (snprintf(path, TK_PATH_BYTES, "%s/%u-%08x%s", folder, tk_process_id(), number, suffix) >= TK_PATH_BYTES)
            return ENAMETOOLONG;
        HANDLE file = open_file(path, GENERIC_WRITE, CREATE_NEW);
        if (file) return CloseHandle(file), 0;
        if (GetLastError() != ERROR_FILE_EXISTS) return last_errno();
    }
}

/* A mapping that is longer than its file adds zeros to the file, and fails if the disk has no room for them. */
static int map(HANDLE file, uint64_t offset, size_t size, void **mapped) {
    uint64_t end = offset + size;
    HANDLE mapping = CreateFileMappingW(file, NULL, PAGE_READWRITE, end >> 32, (DWORD)end, NULL);
    *mapped = mapping ? MapViewOfFile(mapping, FILE_MAP_WRITE, offset >> 32, (DWORD)offset, size) : NULL;
    int error = *mapped ? 0 : last_errno();
    if (mapping) CloseHandle(mapping);
    return error;
}

int tk_map_new_part(const char *path, uint64_t offset, size_t size, void **mapped) {
    SHIELD_CALLER;
    HANDLE file = open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING);
    if (!file) return last_errno();
    int error = map(file, offset, size, mapped);
    CloseHandle(file);
    return error;
}

void *tk_map_start(const char *path, size_t size) {
    SHIELD_CALLER;
    HANDLE file = open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING);
    LARGE_INTEGER length;
    void *mapped = NULL;
    if (!file) return NULL;
    if (GetFileSizeEx(file, &length) && (uint64_t)length.QuadPart >= size) map(file, 0, size, &mapped);
    CloseHandle(file);
    return mapped;
}

void tk_unmap(void *mapped, size_t size) {
    (void)size;
    UnmapViewOfFile(mapped);
}

bool tk_append_to_file(const char *path, const void *bytes, size_t size) {
    SHIELD_CALLER;
    HANDLE file = open_file(path, FILE_APPEND_DATA, OPEN_EXISTING);
    DWORD written = 0;
    if (!file) return false;
    WriteFile(file, bytes, size, &written, NULL);
    CloseHandle(file);
    return written == size;
}

bool tk_rename_file(const char *path, const char *new_path) {
    SHIELD_CALLER;
    wchar_t old[TK_PATH_BYTES], new[TK_PATH_BYTES];
    return MoveFileExW(to_path(path, old), to_path(new_path, new), MOVEFILE_REPLACE_EXISTING);
}

void tk_remove_file(const char *path) {
    SHIELD_CALLER;
    wchar_t wide[TK_PATH_BYTES];
    DeleteFileW(to_path(path, wide));
}

/* The lock is that of the file's first byte. */
bool tk_try_lock(const char *path, void **lock) {
    SHIELD_CALLER;
    HANDLE file = open_file(path, GENERIC_READ | GENERIC_WRITE, OPEN_EXISTING);
    if (!file) return false;
    if (LockFile(file, 0, 0, 1, 0)) *lock = file;
    else CloseHandle(file);
    return true;
}

void tk_unlock(void *lock) {
    SHIELD_CALLER;
    UnlockFile(lock, 0, 0, 1, 0);
    CloseHandle(lock);
}

bool tk_real_path(const char *path, char real[TK_PATH_BYTES]) {
    SHIELD_CALLER;
    wchar_t wide[TK_PATH_BYTES], full[TK_PATH_BYTES];
    DWORD length = GetFullPathNameW(to_path(path, wide), TK_PATH_BYTES, full, NULL);
    if (!length || length >= TK_PATH_BYTES || GetFileAttributesW(full) == INVALID_FILE_ATTRIBUTES) return false;
    return to_utf8(full, real, TK_PATH_BYTES);
}

const char *tk_file_name(const char *path) {
    for (const char *slash; (slash = strpbrk(path, "/\\"));) path = slash + 1;
    return path;
}

static _Thread_local char library_error[512];

/* As on Linux, the libraries that it needs may lie beside it. */
void *tk_load_library(const char *path) {
    SHIELD_CALLER;
    wchar_t wide[TK_PATH_BYTES];
    DWORD where = tk_file_name(path) == path ? LOAD_LIBRARY_SEARCH_DEFAULT_DIRS : LOAD_WITH_ALTERED_SEARCH_PATH;
    HMODULE library = LoadLibraryExW(to_path(path, wide), NULL, where);
    if (!library) snprintf(library_error, sizeof library_error, "%.400s does not load (error %lu)", path, GetLastError());
    return library;
}

const char *tk_library_error(void) { return library_error; }

void *tk_loaded_library(const char *name) {
    SHIELD_CALLER;
    HMODULE library;
    return GetModuleHandleExA(0, name, &library) ? library : NULL;
}

static bool is_named(HMODULE library, const char *prefix, char path[TK_PATH_BYTES]) {
    wchar_t wide[TK_PATH_BYTES];
    if (!GetModuleFileNameW(library, wide, TK_PATH_BYTES) || !to_utf8(wide, path, TK_PATH_BYTES)) return false;
    return !_strnicmp(tk_file_name(path), prefix, strlen(prefix));
}

struct search {
    const char *name;
    char *path;
    bool found;
};

static BOOL match_library(HMODULE library, void *data) {
    struct search *search = data;
    return !(search->found = is_named(library, search->name, search->path));
}

bool tk_find_loaded_library(const char *prefix, char path[TK_PATH_BYTES]) {
    SHIELD_CALLER;
    struct search search = {prefix, path, false};
    tk_visit_libraries(match_library, &search);
    return search.found;
}

void *tk_symbol(void *library, const char *name) {
    SHIELD_CALLER;
    return (void *)GetProcAddress(library, name);
}

static BOOL match_symbol(HMODULE library, void *data) {
    struct search *search = data;
    return !(search->found = tk_symbol(library, search->name));
}

bool tk_program_has_symbol(const char *name) {
    struct search search = {name, NULL, false};
    tk_visit_libraries(match_symbol, &search);
    return search.found;
}

static HMODULE library_at(const void *address, DWORD flags) {
    HMODULE library;
    return address && GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, address, &library) ? library : NULL;
}

bool tk_is_in_library(const void *address, const char *prefix) {
    SHIELD_CALLER;
    char path[TK_PATH_BYTES];
    HMODULE library = library_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
    return library && is_named(library, prefix, path);
}

void tk_keep_loaded(const void *address) { library_at(address, GET_MODULE_HANDLE_EX_FLAG_PIN); }
