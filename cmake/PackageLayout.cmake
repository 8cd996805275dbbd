# Runs on the staged files of the Debian packages, and makes the changes that Debian expects.

set(share ${CPACK_TEMPORARY_DIRECTORY}/Unspecified/usr/share)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
file(GLOB pages ${share}/man/*/*)
execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
