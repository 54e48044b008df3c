// Has the interpreter's SQLite lock its files as native SQLite does, and open those that are in WAL mode.
//
// It was built to lock a database by making a folder beside it, which outlasts a crash and which no native program
// sees. It also has no code for WAL. But a database whose log is empty differs from any other only in two bytes of its
// header, so it is shown without them, for as long as no other program uses it.

#include <errno.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "posix.h"
#include "shim.h"

enum { OK = 0, IS_BUSY = 5, READ_FAILED = 266, LOCK_FAILED = 3850, MAIN_DATABASE = 0x100 };
enum level { NO_LOCK, READING, RESERVED, PENDING, WRITING };
// The bytes that every build of SQLite locks.
enum { PENDING_BYTE = 0x40000000, RESERVED_BYTE, FIRST_SHARED_BYTE, SHARED_BYTES = 510 };
// The places in the header of the two versions of the format, which are 2 in WAL mode, and of the count of changes.
enum { VERSIONS = 18, CHANGES = 24, CHANGES_SIZE = 16 };

// The interpreter exports nothing of SQLite's. These are the starts of `sqlite3_io_methods`, `unixFile` and
// `sqlite3_vfs`.
typedef struct File File;
typedef struct {
  int version;
  void *close;
  int (*read)(File *, void *, int, int64_t);
  int (*write)(File *, const void *, int, int64_t);
  void *truncate, *sync, *size;
  int (*lock)(File *, int);
  int (*unlock)(File *, int);
  int (*is_reserved)(File *, int *);
  void *others[9];
} Methods;
struct File {
  const Methods *methods;
  void *vfs, *inode;
  int descriptor;
};
typedef struct Vfs {
  int version, file_size, longest_path;
  void *next, *name, *data;
  int (*open)(struct Vfs *, const char *, File *, int, int *);
} Vfs;

// This follows each `unixFile`.
typedef struct {
  const char *path;
  enum level level;
  bool is_wal;
  // The time of the database's last change, when the reading began.
  struct timespec changed;
} Lock;

static Vfs plain_vfs;
static Methods plain, locking;
static bool was_wal_in_the_way;

static Lock *lock_of(File *file) { return (Lock *)((char *)file + plain_vfs.file_size); }

static int code_of(enum outcome outcome) { return outcome == DONE ? OK : outcome == BUSY ? IS_BUSY : LOCK_FAILED; }

// It also makes this the file that the host's functions act on.
static struct timespec choose(File *file) {
  struct stat status = {0};
  fstat(file->descriptor, &status);
  return status.st_mtim;
}

// A program that uses WAL keeps the log's file and a shared lock, for as long as it has the database open.
static bool is_wal_in_use(File *file) {
  Lock *lock = lock_of(file);
  char path[strlen(lock->path) + sizeof "-wal"];
  struct stat log;
  bool has_log = !stat(strcat(strcpy(path, lock->path), "-wal"), &log);
  // toolcell says so if the log is there and only the database is granted.
  if (!has_log && errno == EPERM) return was_wal_in_the_way = true;
  struct timespec changed = choose(file);
  bool has_changed = changed.tv_sec != lock->changed.tv_sec || changed.tv_nsec != lock->changed.tv_nsec;
  return was_wal_in_the_way =
             (has_changed && lock->level == READING) ||
             (has_log && (log.st_size || test_range(EXCLUSIVE, FIRST_SHARED_BYTE, SHARED_BYTES) == BUSY));
}

static int unlock_file(File *file, int level) {
  Lock *lock = lock_of(file);
  if (lock->level <= (enum level)level) return OK;
  lock->level = level;
  lock->changed = choose(file);
  if (level == NO_LOCK) return code_of(lock_range(UNLOCKED, 0, 0));
  return code_of(lock_range(SHARED, FIRST_SHARED_BYTE, SHARED_BYTES) ?: lock_range(UNLOCKED, PENDING_BYTE, 2));
}

static int begin_reading(File *file) {
  Lock *lock = lock_of(file);
  enum outcome outcome = lock_range(SHARED, PENDING_BYTE, 1);
  // Windows has no such locks, and there the folders have to do.
  if (outcome == UNSUPPORTED) return (file->methods = &plain)->lock(file, READING);
  if (outcome != DONE) return code_of(outcome);
  outcome = lock_range(SHARED, FIRST_SHARED_BYTE, SHARED_BYTES);
  lock_range(UNLOCKED, PENDING_BYTE, 1);
  if (outcome != DONE) return code_of(outcome);
  char versions[2];
  lock->is_wal = pread(file->descriptor, versions, 2, VERSIONS) == 2 && versions[1] == 2;
  lock->level = READING;
  if (lock->is_wal) lock->changed = choose(file);
  return lock->is_wal && is_wal_in_use(file) ? unlock_file(file, NO_LOCK), IS_BUSY : OK;
}

static int lock_file(File *file, int level) {
  Lock *lock = lock_of(file);
  if (lock->level >= (enum level)level) return OK;
  was_wal_in_the_way = false;
  choose(file);
  if (level == READING) return begin_reading(file);
  enum outcome outcome = DONE;
  if (level == RESERVED) {
    outcome = lock_range(EXCLUSIVE, RESERVED_BYTE, 1);
  } else if (lock->level == RESERVED && (outcome = lock_range(EXCLUSIVE, PENDING_BYTE, 1)) == DONE) {
    lock->level = PENDING;
  }
  // A program that uses WAL heeds only the last of the locks, so here that is taken at once.
  if (outcome == DONE && (level == WRITING || lock->is_wal)) {
    outcome = lock_range(EXCLUSIVE, FIRST_SHARED_BYTE, SHARED_BYTES);
  }
  if (lock->is_wal && lock->level == READING && (is_wal_in_use(file) || outcome != DONE)) {
    lock_range(SHARED, FIRST_SHARED_BYTE, SHARED_BYTES);
    lock_range(UNLOCKED, RESERVED_BYTE, 1);
    return code_of(outcome ?: BUSY);
  }
  if (outcome == DONE) lock->level = level;
  return code_of(outcome);
}

static int is_reserved(File *file, int *answer) {
  choose(file);
  *answer = lock_of(file)->level > READING || test_range(EXCLUSIVE, RESERVED_BYTE, 1) == BUSY;
  return OK;
}

static bool covers_versions(int size, int64_t offset) { return offset == 0 && size >= VERSIONS + 2; }

// The options of a URI follow its path, as names and values that each end with a zero.
static bool has_option(const char *path, const char *name) {
  for (const char *option = strchr(path, 0) + 1; *option; option = strchr(strchr(option, 0) + 1, 0) + 1) {
    if (!strcmp(option, name)) return true;
  }
  return false;
}

static int read_file(File *file, void *buffer, int size, int64_t offset) {
  Lock *lock = lock_of(file);
  char *bytes = buffer;
  int code = plain.read(file, buffer, size, offset);
  // With the option `immutable` or `nolock`, SQLite reads without ever asking for a lock.
  if (code == OK && lock->level == NO_LOCK && covers_versions(size, offset)) lock->is_wal = bytes[VERSIONS + 1] == 2;
  if (code != OK || !lock->is_wal) return code;
  if (covers_versions(size, offset)) bytes[VERSIONS] = bytes[VERSIONS + 1] = 1;
  // A change by way of the log need not be counted, so SQLite must never take its cache for current.
  if (offset == CHANGES && size == CHANGES_SIZE) bytes[0] = ~bytes[0];
  // A reader's lock does not keep such a program from starting.
  return (lock->level == READING || has_option(lock->path, "nolock")) && is_wal_in_use(file) ? READ_FAILED : OK;
}

static int write_file(File *file, const void *buffer, int size, int64_t offset) {
  if (!lock_of(file)->is_wal || !covers_versions(size, offset)) return plain.write(file, buffer, size, offset);
  char page[size];
  memcpy(page, buffer, size);
  page[VERSIONS] = page[VERSIONS + 1] = 2;
  return plain.write(file, page, size, offset);
}

static int open_file(Vfs *vfs, const char *path, File *file, int flags, int *flags_used) {
  int code = plain_vfs.open(vfs, path, file, flags, flags_used);
  if (code != OK || !(flags & MAIN_DATABASE) || !path) return code;
  locking = plain = *file->methods;
  locking.read = read_file, locking.write = write_file;
  locking.lock = lock_file, locking.unlock = unlock_file, locking.is_reserved = is_reserved;
  file->methods = &locking;
  *lock_of(file) = (Lock){.path = path};
  return OK;
}

// A connection begins with its `sqlite3`, and that with its file system, which all connections share.
static PyObject *lock_databases(PyObject *module, PyObject *connection) {
  Vfs *vfs = **(Vfs ***)(connection + 1);
  plain_vfs = *vfs;
  plain_vfs.file_size = _Py_SIZE_ROUND_UP(vfs->file_size, _Alignof(Lock));
  vfs->file_size = plain_vfs.file_size + sizeof(Lock);
  vfs->open = open_file;
  Py_RETURN_NONE;
}

static PyObject *is_wal_in_the_way(PyObject *module, PyObject *unused) {
  bool was = was_wal_in_the_way;
  was_wal_in_the_way = false;
  return PyBool_FromLong(was);
}

PyMethodDef sqlite_functions[] = {
    {"lock_databases", lock_databases, METH_O, NULL},
    {"is_wal_in_the_way", is_wal_in_the_way, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
