// The portable wheel's Highway calls this one function of GCC 12's runtime, which the systems that
// manylinux_2_28 covers lack. scripts/build-wheel gives Highway this file in place of that runtime.

// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is GCC's
double __extendhfdf2(_Float16 value) {
  // Without the step through memory, the compiler would call this very function.
  const volatile float wider = value;
  return wider;
}
