/* With -Wl,--wrap=main, a program runs under a frame of 64 KiB, which each sample has to copy. */
int __real_main(int argc, char **argv);

int __wrap_main(int argc, char **argv)
{
	volatile char padding[64 * 1024] = { 0 };

	return __real_main(argc, argv) + padding[0];
}
