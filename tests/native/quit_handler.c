/* Preloaded, it stands for an application that shuts down on SIGQUIT. */
#include <signal.h>
#include <unistd.h>

__attribute__((constructor)) static void handle_sigquit(void)
{
	signal(SIGQUIT, _exit);
}
