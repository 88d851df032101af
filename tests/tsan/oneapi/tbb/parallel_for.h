#include "../../scheduler.hpp"
