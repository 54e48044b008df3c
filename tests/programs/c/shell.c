// A command that does what its first argument says, through wasi-libc. A failure prints the reason and exits with 1.

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern char **environ;

static long must(long result) {
  if (result < 0) {
    perror("shell");
    exit(1);
  }
  return result;
}

static void *must_have(void *pointer) {
  must(pointer ? 0 : -1);
  return pointer;
}

static int create(const char *path, int flags) { return must(open(path, O_WRONLY | O_CREAT | flags, 0600)); }

static void copy(int from, int to) {
  static char buffer[100000];
  for (long count; (count = must(read(from, buffer, sizeof buffer))) > 0;) {
    for (long done = 0; done < count;) done += must(write(to, buffer + done, count - done));
  }
}

static void list(const char *path) {
  DIR *folder = must_have(opendir(path));
  for (struct dirent *entry; (entry = readdir(folder));) {
    if (entry->d_name[0] != '.') printf("%s%s\n", entry->d_name, entry->d_type == DT_DIR ? "/" : "");
  }
}

static void grow(const char *how, const char *path, long size) {
  int file = create(path, strcmp(how, "append") ? 0 : O_APPEND);
  char *bytes = must_have(calloc(size, 1));
  if (!strcmp(how, "set-size")) {
    must(ftruncate(file, size));
  } else if (!strcmp(how, "write-at")) {
    must(pwrite(file, bytes, 1, size - 1));
  } else if (!strcmp(how, "seek")) {
    must(lseek(file, size - 1, SEEK_SET));
    must(write(file, bytes, 1));
  } else {
    for (long done = 0; done < size;) done += must(write(file, bytes + done, size - done));
  }
}

static void create_many(const char *folder) {
  for (int number = 0;; number++) {
    char path[200];
    snprintf(path, sizeof path, "%s/%d", folder, number);
    close(create(path, 0));
  }
}

static void nest(long levels) {
  int folder = must(open(".", O_RDONLY | O_DIRECTORY));
  while (levels--) {
    must(mkdirat(folder, "inner", 0700));
    int inner = must(openat(folder, "inner", O_RDONLY | O_DIRECTORY));
    close(folder);
    folder = inner;
  }
}

static int compare(const void *a, const void *b) { return strcmp(*(char *const *)a, *(char *const *)b); }

static void sort(void) {
  static char *lines[100000];
  size_t count = 0, room = 0;
  for (char *line = NULL; count < 100000 && getline(&line, &room, stdin) > 0;) lines[count++] = strdup(line);
  qsort(lines, count, sizeof *lines, compare);
  for (size_t at = 0; at < count; at++) fputs(lines[at], stdout);
}

int main(int count, char **args) {
  const char *a = count > 2 ? args[2] : "", *b = count > 3 ? args[3] : "";
#define ON(name) if (count > 1 && !strcmp(args[1], name))
  ON("echo") for (int at = 2; at < count; at++) printf("[%s]", args[at]);
  ON("env") for (char **variable = environ; *variable; variable++) puts(*variable);
  ON("warn") fputs(a, stderr);
  ON("exit") exit(atoi(a));
  ON("cat") copy(*a ? must(open(a, O_RDONLY)) : 0, 1);
  ON("copy") copy(must(open(a, O_RDONLY)), create(b, O_TRUNC));
  ON("write") must(write(create(a, O_TRUNC), b, strlen(b)));
  ON("append") must(write(create(a, O_APPEND), b, strlen(b)));
  ON("truncate") must(truncate(a, 0));
  ON("remove") must(unlink(a));
  ON("mkdir") must(mkdir(a, 0700));
  ON("rename") must(rename(a, b));
  ON("link") must(link(a, b));
  ON("symlink") must(symlink(a, b));
  ON("touch") must(utimensat(AT_FDCWD, a, NULL, 0));
  ON("list") list(a);
  ON("grow") grow(a, b, atol(args[4]));
  ON("create-many") create_many(a);
  ON("open-many") for (;;) must(open(a, O_RDONLY));
  ON("list-many") for (;;) must_have(opendir(a));
  ON("nest") nest(atol(a));
  ON("sleep") sleep(atoi(a));
  ON("hold") sleep(1000 + create(a, 0));
  ON("flood") for (;;) printf("%4096s", "");
  ON("sort") sort();
  return 0;
}
