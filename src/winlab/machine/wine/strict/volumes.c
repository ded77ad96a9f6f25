/* Wine asks a driver in another process for the volume's serial number, which is most of the time that a `stat`
   takes. This remembers the first answer. */
#include "strict.h"

#define VOLUME_INFORMATION 1
#define INTERNAL_INFORMATION 6
#define ID_INFORMATION 59

static FILE_FS_VOLUME_INFORMATION known;

static NTSTATUS NTAPI about_volume(HANDLE file, IO_STATUS_BLOCK *result, void *answer, ULONG size, int kind) {
    BOOL without_label = kind == VOLUME_INFORMATION && size == sizeof known;
    if (without_label && known.VolumeSerialNumber) {
        memcpy(answer, &known, result->Information = size);
        return result->Status = 0;
    }
    NTSTATUS status = NtQueryVolumeInformationFile(file, result, answer, size, kind);
    if (without_label && !status) memcpy(&known, answer, size);
    return status;
}

static NTSTATUS NTAPI about_file(HANDLE file, IO_STATUS_BLOCK *result, ULONGLONG *answer, ULONG size, int kind) {
    if (kind != ID_INFORMATION || size < 24 || !known.VolumeSerialNumber)
        return NtQueryInformationFile(file, result, answer, size, kind);
    answer[0] = known.VolumeSerialNumber;
    answer[2] = 0;
    return NtQueryInformationFile(file, result, &answer[1], 8, INTERNAL_INFORMATION);
}

void remember_volume(void) {
    hook("NtQueryVolumeInformationFile", about_volume);
    hook("NtQueryInformationFile", about_file);
}
