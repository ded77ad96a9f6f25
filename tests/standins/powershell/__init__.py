"""As much of Windows as the boot and seal scripts touch, under the real PowerShell for Linux."""
