/* `console.exe COMMAND` runs it with a hidden console. A program that Linux starts has none. */
#include "launcher.h"

void start(void) { end_with(launch(arguments(), CREATE_NO_WINDOW)); }
