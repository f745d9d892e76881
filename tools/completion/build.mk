# The completions read the program's own --help, so there is nothing to build.

TEST_PACKAGES += zsh
INSTALL_DATA += tools/completion/jprof.bash:share/bash-completion/completions/jprof \
	tools/completion/_jprof:share/zsh/vendor-completions/_jprof
