/* A JVMTI agent that asks for compiled-method events and ignores them: HotSpot's own cost. */
#include <jvmti.h>

static void JNICALL ignore(jvmtiEnv *jvmti, jmethodID method, jint size, const void *address,
			   jint map_length, const jvmtiAddrLocationMap *map, const void *info)
{
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
	const jvmtiCapabilities wanted = { .can_generate_compiled_method_load_events = 1 };
	const jvmtiEventCallbacks callbacks = { .CompiledMethodLoad = ignore };
	jvmtiEnv *jvmti;

	return (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) ||
	       (*jvmti)->AddCapabilities(jvmti, &wanted) ||
	       (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof(callbacks)) ||
	       (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE,
						  JVMTI_EVENT_COMPILED_METHOD_LOAD, NULL);
}
