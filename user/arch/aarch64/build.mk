# Capstone is linked in, so that no command needs it installed. Its other CPUs would add 5 MB, and
# relocations that slow every start. Names for their entry points keep the linker from taking them.
BUILD_PACKAGES += libcapstone-dev
UNUSED_CPUS := ARM EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x X86 XCore
LIBS += $(foreach cpu,$(UNUSED_CPUS),$(foreach entry,global_init option, \
	-Wl,--defsym=$(cpu)_$(entry)=AArch64_$(entry))) -l:libcapstone.a
