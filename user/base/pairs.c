#include "base/pairs.h"

static struct pair *find(const pairs *list, const char *name)
{
	vec_for_each(pair, list) {
		if (strcmp(pair->name, name) == 0)
			return pair;
	}
	return NULL;
}

void pairs_set(pairs *list, const char *name, const char *value)
{
	struct pair *old = find(list, name);
	char *copy = xstrdup(value);

	if (old) {
		free(old->value);
		old->value = copy;
	} else {
		vec_push(list, (struct pair){ xstrdup(name), copy });
	}
}

const char *pairs_get(const pairs *list, const char *name)
{
	const struct pair *pair = find(list, name);

	return pair ? pair->value : NULL;
}

void pairs_free(pairs *list)
{
	vec_for_each(pair, list) {
		free(pair->name);
		free(pair->value);
	}
	vec_free(list);
}
