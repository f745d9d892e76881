#include "names.h"

#include <pthread.h>

#define CACHE_SLOTS 4096
#define MAX_CACHED_TEXT 1024

struct names {
	jmethodID method; /* HotSpot never gives one to a second method, even after unloading */
	struct journal_method offsets; /* in @text */
	struct buffer text;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct names cache[CACHE_SLOTS];

/* "Lp/Name;" becomes "p/Name". A hidden class is "Lp/Name.0x1f;", and "p/Name+0x1f" to HotSpot. */
static const char *class_name_of(char *signature)
{
	size_t length = strlen(signature);
	char *dot = strrchr(signature, '.');

	if (dot)
		*dot = '+';
	if (signature[0] != 'L' || signature[length - 1] != ';')
		return signature;
	signature[length - 1] = '\0';
	return signature + 1;
}

static bool ask_jvm(jvmtiEnv *jvmti, struct names *names)
{
	char *class_signature = NULL, *name = NULL, *signature = NULL, *file = NULL;
	jboolean is_native = false;
	jclass class;
	bool named = !(*jvmti)->GetMethodDeclaringClass(jvmti, names->method, &class) &&
		     !(*jvmti)->GetClassSignature(jvmti, class, &class_signature, NULL) &&
		     !(*jvmti)->GetMethodName(jvmti, names->method, &name, &signature, NULL) &&
		     !(*jvmti)->IsMethodNative(jvmti, names->method, &is_native);

	if (named) {
		if ((*jvmti)->GetSourceFileName(jvmti, class, &file))
			file = NULL;
		names->offsets.class_name =
			strings_add(&names->text, class_name_of(class_signature));
		names->offsets.name = strings_add(&names->text, name);
		names->offsets.signature = strings_add(&names->text, signature);
		names->offsets.file = strings_add(&names->text, file ? file : "");
		names->offsets.flags = is_native ? JOURNAL_NATIVE : 0;
	}
	release(jvmti, class_signature);
	release(jvmti, name);
	release(jvmti, signature);
	release(jvmti, file);
	return named && !names->text.failed;
}

static void copy_out(const struct names *names, struct buffer *strings, struct journal_method *out)
{
	*out = names->offsets;
	out->class_name += strings->length;
	out->name += strings->length;
	out->signature += strings->length;
	out->file += strings->length;
	buffer_add(strings, names->text.bytes, names->text.length);
}

bool names_add(jvmtiEnv *jvmti, jmethodID method, struct buffer *strings,
	       struct journal_method *out)
{
	struct names *slot = &cache[XXH3_64bits(&method, sizeof(method)) % CACHE_SLOTS];
	struct names names = { .method = method };

	pthread_mutex_lock(&lock);
	bool named = method && slot->method == method;

	if (named)
		copy_out(slot, strings, out);
	pthread_mutex_unlock(&lock);
	if (named)
		return true;

	named = ask_jvm(jvmti, &names);
	if (named)
		copy_out(&names, strings, out);
	if (named && names.text.length <= MAX_CACHED_TEXT) {
		pthread_mutex_lock(&lock);
		struct names evicted = *slot;

		*slot = names;
		pthread_mutex_unlock(&lock);
		names = evicted;
	}
	buffer_free(&names.text);
	return named;
}
