/*
 * Linked only into the static binary. The host's name-service modules belong to another C library,
 * and loading one would crash us, so users and groups come from the files in /etc alone.
 */
#include <nss.h>

__attribute__((constructor)) static void use_files_only(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("initgroups", "files");
}
