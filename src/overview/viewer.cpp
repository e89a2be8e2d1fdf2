#include "overview/viewer.h"
