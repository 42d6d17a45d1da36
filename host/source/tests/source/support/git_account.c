/* Preloaded into the tests' sshd, which then believes that it runs as an ordinary account named git.
 * Run as root, sshd would demand a system account and /var/empty; run as anyone else, a login shell. */
#include <pwd.h>
#include <unistd.h>

static struct passwd account = {
    .pw_name = "git", .pw_passwd = "x", .pw_uid = 54321, .pw_gid = 54321,
    .pw_gecos = "", .pw_dir = "/", .pw_shell = "/bin/sh",
};

uid_t getuid(void) { return account.pw_uid; }
uid_t geteuid(void) { return account.pw_uid; }
struct passwd *getpwuid(uid_t uid) { return &account; }
struct passwd *getpwnam(const char *name) { return &account; }
