#include "target/cgroup.h"

#include <fts.h>
#include <stdio.h>
#include <string.h>

static bool lists(const char *path, pid_t pid)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char line[32];

	if (!file)
		return false;
	while (!found && fgets(line, sizeof(line), file))
		found = strtol(line, NULL, 10) == pid;
	fclose(file);
	return found;
}

bool cgroup_holds(const char *folder, pid_t pid)
{
	char *const roots[] = { (char *)folder, NULL };
	FTS *tree = fts_open(
		roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_XDEV | FTS_NOSTAT, NULL);
	bool found = false;

	if (!tree)
		return false;
	for (const FTSENT *entry; !found && (entry = fts_read(tree));)
		found = strcmp(entry->fts_name, "cgroup.procs") == 0 && lists(entry->fts_path, pid);
	fts_close(tree);
	return found;
}
