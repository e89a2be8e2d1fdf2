#include "dialects/posix/xml.h"
