/* limited COMMAND...: runs it with only the capabilities in the mask KEPT. Busybox cannot. */
#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	for (int capability = 0; capability < 64; capability++) {
		if (!((KEPT) >> capability & 1))
			prctl(PR_CAPBSET_DROP, capability);
	}
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	return argc < 2 || execvp(argv[1], argv + 1);
}
