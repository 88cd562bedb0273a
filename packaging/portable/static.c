// SPDX-License-Identifier: GPL-2.0
/* What only the static program needs. */
#include <nss.h>
#include <stddef.h>

int gnutls_global_init(void);
void gnutls_global_deinit(void);
void *refuse_plugin(const char *name, int mode);

/* libmicrohttpd calls these two even if it never speaks TLS. */
int gnutls_global_init(void)
{
	return 0;
}

void gnutls_global_deinit(void)
{
}

/*
 * The link sends dlopen() here, and glibc's private form of it. A plug-in on the host, for NSS,
 * iconv or debuginfod, was made for the host's glibc and may crash in ours.
 */
void *refuse_plugin(const char *name, int mode)
{
	return NULL;
}

/* These services are built in. */
__attribute__((constructor)) static void choose_name_services(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("hosts", "files dns");
}
