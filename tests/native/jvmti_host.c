/*
 * Plays a JVM's side of JVMTI for the agent argv[1], with the options argv[2]: announces a stub,
 * then loads and unloads one method many times. Built against musl, to run the agent under it.
 * Each further argument announces a method with that many PCs, at 0x3000, 0x4000 and so on.
 */
#include <dlfcn.h>
#include <jvmti.h>
#include <jvmticmlr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROUNDS 1000

static jvmtiEventCallbacks callbacks;

static jvmtiError add_capabilities(jvmtiEnv *env, const jvmtiCapabilities *wanted)
{
	return JVMTI_ERROR_NONE;
}

static jvmtiError set_callbacks(jvmtiEnv *env, const jvmtiEventCallbacks *given, jint size)
{
	callbacks = *given;
	return JVMTI_ERROR_NONE;
}

static jvmtiError set_mode(jvmtiEnv *env, jvmtiEventMode mode, jvmtiEvent event, jthread thread,
			   ...)
{
	return JVMTI_ERROR_NONE;
}

static jvmtiError get_class(jvmtiEnv *env, jmethodID method, jclass *class)
{
	*class = NULL;
	return JVMTI_ERROR_NONE;
}

static jvmtiError get_signature(jvmtiEnv *env, jclass class, char **signature, char **generic)
{
	*signature = strdup("Lp/Host;");
	return JVMTI_ERROR_NONE;
}

static jvmtiError get_name(jvmtiEnv *env, jmethodID method, char **name, char **signature,
			   char **generic)
{
	*name = strdup("run");
	*signature = strdup("()V");
	return JVMTI_ERROR_NONE;
}

static jvmtiError is_native(jvmtiEnv *env, jmethodID method, jboolean *out)
{
	*out = 0;
	return JVMTI_ERROR_NONE;
}

static jvmtiError get_file(jvmtiEnv *env, jclass class, char **file)
{
	*file = strdup("Host.java");
	return JVMTI_ERROR_NONE;
}

static jvmtiError get_lines(jvmtiEnv *env, jmethodID method, jint *count,
			    jvmtiLineNumberEntry **entries)
{
	static const jvmtiLineNumberEntry table[] = { { 9, 8 }, { 0, 6 }, { 2, 7 } };

	*count = 3;
	*entries = memcpy(malloc(sizeof(table)), table, sizeof(table));
	return JVMTI_ERROR_NONE;
}

static jvmtiError deallocate(jvmtiEnv *env, unsigned char *memory)
{
	free(memory);
	return JVMTI_ERROR_NONE;
}

static const struct jvmtiInterface_1_ functions = {
	.AddCapabilities = add_capabilities,
	.SetEventCallbacks = set_callbacks,
	.SetEventNotificationMode = set_mode,
	.GetMethodDeclaringClass = get_class,
	.GetClassSignature = get_signature,
	.GetMethodName = get_name,
	.IsMethodNative = is_native,
	.GetSourceFileName = get_file,
	.GetLineNumberTable = get_lines,
	.Deallocate = deallocate,
};
static jvmtiEnv jvmti = &functions;

static jint get_env(JavaVM *vm, void **env, jint version)
{
	*env = &jvmti;
	return JNI_OK;
}

int main(int argc, char **argv)
{
	static const struct JNIInvokeInterface_ invocation = { .GetEnv = get_env };
	JavaVM vm = &invocation;
	void *agent = argc >= 3 ? dlopen(argv[1], RTLD_NOW) : NULL;
	jint (*on_load)(JavaVM *, char *, void *) = agent ? dlsym(agent, "Agent_OnLoad") : NULL;

	if (!on_load || on_load(&vm, argv[2], NULL) != JNI_OK || !callbacks.CompiledMethodLoad) {
		fprintf(stderr, "the agent did not start: %s\n", dlerror());
		return 1;
	}
	jmethodID method = (jmethodID)&vm;
	jint bci = 5;
	PCStackInfo pc = { (void *)0x2008, 1, &method, &bci };
	jvmtiCompiledMethodLoadInlineRecord info = { { .kind = JVMTI_CMLR_INLINE_INFO }, 1, &pc };

	callbacks.DynamicCodeGenerated(&jvmti, "odd\nstub", (void *)0x1000, 0x10);
	for (int round = 0; round < ROUNDS; round++) {
		callbacks.CompiledMethodUnload(&jvmti, method, (void *)0x2000);
		callbacks.CompiledMethodLoad(&jvmti, method, 0x40, (void *)0x2000, 0, NULL, &info);
	}
	for (long i = 3; i < argc; i++) {
		pc.pc = (void *)(i * 0x1000);
		info.numpcs = atoi(argv[i]);
		info.pcinfo = calloc(info.numpcs, sizeof(pc));
		for (jint k = 0; k < info.numpcs; k++)
			info.pcinfo[k] = pc;
		callbacks.CompiledMethodLoad(&jvmti, method, 0x40, pc.pc, 0, NULL, &info);
		free(info.pcinfo);
	}
	return 0;
}
