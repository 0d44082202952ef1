/* One source for a program and the two libraries below it. */
#include <unistd.h>

#if defined LIBB
#ifndef NO_DATA
int b_data = 1;
#endif
#ifndef NO_FUNCTION
int b(void) { return getpid() > 0; }
#endif
#ifdef HIDDEN
__asm__(".symver old_b, b@V1");
int old_b(void) { return 1; }
#endif

#elif defined LIBA
#ifdef WEAK
#define MAYBE __attribute__((weak))
#else
#define MAYBE
#endif
extern int b_data MAYBE;
int b(void) MAYBE;
#ifndef NO_DATA
int a_data = 1;
#endif
int from_program(void);
int a(void) {
#if defined CALLBACK
	return from_program();
#elif defined WEAK
	return b ? b() : 1;
#else
	return b() + b_data;
#endif
}

#else
extern int a_data;
int a(void);
int from_program(void) { return 1; }
#ifdef GLIBC_ONLY
const char *gnu_get_libc_version(void);
#endif
int main(void) {
	write(1, "started\n", 8);
#ifdef GLIBC_ONLY
	gnu_get_libc_version();
#endif
	if (a() + a_data > 0)
		write(1, "finished\n", 9);
	return 0;
}
#endif
