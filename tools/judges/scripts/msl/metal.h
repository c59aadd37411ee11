// A stand-in for Metal's standard library, as C++14, written from the public specification.
// msl_check.py type-checks shaders with it. The runner defines __RUNS, and executes them.
#pragma once
#include "atomics.h"
#include "functions.h"
#include "groups.h"
#include "integers.h"
#include "matrices.h"
#include "stages.h"
#include "textures.h"
