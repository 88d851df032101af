#include "tautomer/synth/derive.hpp"
