/* Does as p11-kit does, which libcurl brings in. A preloaded ASan starts inside this newlocale and
 * damages glibc's locale lock, so that one later dlerror or strerror hangs the freelocale. */
#include <locale.h>

static locale_t locale;

__attribute__((constructor)) static void make_locale(void)
{
    locale = newlocale(LC_ALL_MASK, "POSIX", (locale_t)0);
}

__attribute__((destructor)) static void free_locale(void)
{
    freelocale(locale);
}
