// What the operating system lets this process use.
#pragma once

namespace jennrich {

/// Takes `setting` as the value of OMP_NUM_THREADS from now on. Null means that it is not set.
void set_thread_limit(const char* setting);

/// The bytes that this process may use beyond those it holds.
double available_memory();

/// Throws std::length_error, with the size, unless `bytes` more are available.
void require_memory(double bytes, const char* purpose);

/// The same refusal, whatever seems available.
[[noreturn]] void refuse_memory(double bytes, const char* purpose);

}  // namespace jennrich
