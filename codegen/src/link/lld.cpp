// Gives LLD's ELF linker a C interface.

#include <stdint.h>
#include <sys/random.h>

#include "lld/Common/Driver.h"
#include "llvm/Support/Signals.h"
#include "llvm/Support/raw_ostream.h"

LLD_HAS_DRIVER(elf)

extern "C" bool mncLink(const char *const *arguments, size_t count, void *complaint,
                        void (*append)(void *, const char *, size_t)) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  lld::Result result =
      lld::lldMain({arguments, count}, stream, stream, {{lld::Gnu, &lld::elf::link}});
  // LLD catches signals to remove its temporary file, and would go on catching them.
  llvm::sys::unregisterHandlers();
  append(complaint, text.data(), text.size());
  return result.retCode == 0;
}

// LLVM names its temporary files with this. Were it glibc's, mnc itself would need glibc 2.36.
extern "C" __attribute__((visibility("hidden"))) uint32_t arc4random() noexcept {
  uint32_t bits = 0;
  while (getrandom(&bits, sizeof bits, 0) < 0 && errno == EINTR) {
  }
  return bits;
}

// LLD starts every back end that LLVM has, for link-time optimisation. With these in their place,
// the ones that mnc has no use for stay out of it.
#define LEAVE_OUT(Name)                                                                  \
  extern "C" __attribute__((weak)) void LLVMInitialize##Name##TargetInfo() {}            \
  extern "C" __attribute__((weak)) void LLVMInitialize##Name##Target() {}                \
  extern "C" __attribute__((weak)) void LLVMInitialize##Name##TargetMC() {}              \
  extern "C" __attribute__((weak)) void LLVMInitialize##Name##AsmPrinter() {}            \
  extern "C" __attribute__((weak)) void LLVMInitialize##Name##AsmParser() {}

LEAVE_OUT(AMDGPU) LEAVE_OUT(AVR) LEAVE_OUT(BPF) LEAVE_OUT(Hexagon) LEAVE_OUT(Lanai)
LEAVE_OUT(LoongArch) LEAVE_OUT(M68k) LEAVE_OUT(Mips) LEAVE_OUT(MSP430) LEAVE_OUT(NVPTX)
LEAVE_OUT(PowerPC) LEAVE_OUT(Sparc) LEAVE_OUT(SPIRV) LEAVE_OUT(SystemZ) LEAVE_OUT(VE)
LEAVE_OUT(XCore) LEAVE_OUT(Xtensa)
