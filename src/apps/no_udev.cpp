// Debian's static hwloc calls libudev, which comes only as a shared library. hwloc uses it to name disks, and
// does without when udev_new fails, so the other functions are never reached.
#include <cstdlib>

extern "C" {
void* udev_new() { return nullptr; }
void udev_unref() { std::abort(); }
void udev_device_new_from_subsystem_sysname() { std::abort(); }
void udev_device_get_property_value() { std::abort(); }
void udev_device_unref() { std::abort(); }
}
