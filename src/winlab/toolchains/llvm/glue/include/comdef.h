/* Microsoft's names the libraries that it needs. */
#pragma comment(lib, "ole32")
#pragma comment(lib, "oleaut32")
#pragma comment(lib, "user32")
#include_next <comdef.h>
