#include "unit.h"

#include "target/jvm_list.h"

static void the_main_name_comes_from_the_command_line(unused_state)
{
	static const struct {
		const char *line; /* '|' ends a word */
		const char *want;
	} cases[] = {
		{ "java|Main|", "Main" },
		{ "/opt/jdk/bin/java|-Xmx1g|-cp|a.jar:b.jar|com.shop.Main|serve|",
		  "com.shop.Main" },
		{ "java|-Dx=a b|-jar|/srv/my shop.jar|--port|80|", "my shop.jar" },
		{ "java|-jar|-Xmx1g|shop.jar|", "shop.jar" },
		{ "java|--add-opens|java.base/java.lang=ALL-UNNAMED|Main|", "Main" },
		{ "java|-p|mods|-m|shop/com.shop.Main|", "com.shop.Main" },
		{ "java|--module=shop|", "shop" },
		{ "java|--source|21|src/Tool.java|", "Tool.java" },
		{ "java|@options|com.shop.Main|", "com.shop.Main" },
		{ "java|@options|-jar|shop.jar|", "shop.jar" },
		{ "java|@everything|shop.yml|", "java" },
		{ "java|@everything|Hunter2|", "java" },
		{ "java|@everything|--password|hunter.Two|", "java" },
		{ "java|-cp|", "java" },
		{ "java|Cut", "Cut" },
		{ "/usr/bin/javac|Main.java|", "javac" },
		{ "java|\033[31mRed\n|", "?[31mRed?" },
		{ "", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup(freep) char *words = xstrdup(cases[i].line);
		size_t length = strlen(words);
		char got[JVM_MAIN_SIZE];

		for (size_t at = 0; at < length; at++)
			words[at] = words[at] == '|' ? '\0' : words[at];
		jvm_parse_main_name(words, length, got);
		if (strcmp(got, cases[i].want) != 0)
			fail_msg("%s gave '%s'", cases[i].line, got);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_main_name_comes_from_the_command_line),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
