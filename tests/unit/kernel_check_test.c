#include "unit.h"

#include "capture/kernel_check.h"

static void kernels_that_can_freeze_are_recognised(unused_state)
{
	static const struct {
		const char *release, *build, *signature;
		bool can_freeze;
	} cases[] = {
		{ "5.14.0-427.13.1.el9_4.x86_64", "#1 SMP", "", false },
		{ "5.18.19", "#1 SMP", "", false },
		{ "5.19.0", "#1 SMP", "", true },
		{ "6.0.18-300.fc37.x86_64", "#1 SMP", "", true },
		{ "6.1.35", "#1 SMP", "", true },
		{ "6.1.36", "#1 SMP", "", false },
		{ "6.1.112-122.189.amzn2023.x86_64", "#1 SMP", "", false },
		{ "6.2.16-3-pve", "#1 SMP PVE 6.2.16-3 (2023-06-17)", "", true },
		{ "6.3.9-arch1-1", "#1 SMP", "", true },
		{ "6.3.10", "#1 SMP", "", false },
		{ "6.4.0", "#1 SMP", "", false },
		{ "6.12.43+deb13-amd64", "#1 SMP Debian 6.12.43-1 (2025-08-27)", "", false },
		{ "7.1.0", "#1 SMP", "", false },
		{ "6.1.0-9-amd64", "#1 SMP Debian 6.1.27-1 (2023-05-08)\n", "", true },
		{ "6.1.0-18-amd64", "#1 SMP Debian 6.1.76-1 (2024-02-01)\n", "", false },
		{ "6.1.0-0.deb11.13-amd64", "#1 SMP Debian 6.1.55-1~bpo11+1", "", false },
		{ "6.1.0-custom", "#1 SMP Debian 12.2.0-140", "", true },
		{ "5.15.0-91-generic", "#101-Ubuntu", "Ubuntu 5.15.0-91.101-generic 5.15.131\n",
		  false },
		{ "6.2.0-39-generic", "#40-Ubuntu", "Ubuntu 6.2.0-39.40-generic 6.2.16\n", true },
		{ "6.1.0-1036-oem", "#36-Ubuntu", "Ubuntu 6.1.0-1036.36-oem 6.1.73\n", false },
		{ "6.1.0-1007-oem", "#7-Ubuntu", "Ubuntu 6.1.0-1007.7-oem 6.1.6\n", true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct kernel_version version = kernel_upstream_version(
			cases[i].release, cases[i].build, cases[i].signature);

		if (kernel_can_freeze_on_user_reads(version) != cases[i].can_freeze)
			fail_msg("%s was read as %u.%u.%u", cases[i].release, version.major,
				 version.minor, version.patch);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(kernels_that_can_freeze_are_recognised),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
