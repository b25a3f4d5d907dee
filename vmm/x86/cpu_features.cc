#include "vmm/x86/cpu_features.h"

#include <algorithm>

// Leaves and bits are those of the Intel SDM, volume 2A, "CPUID", of the AMD APM, volume 3,
// appendix E, and of Linux's Documentation/virt/kvm/x86/cpuid.rst. A feature that has state of its
// own needs its MSRs in msrs.cc.

namespace hutch::vmm {
namespace {

using enum Offer;

constexpr CpuidRegister kEax = &kvm_cpuid_entry2::eax;
constexpr CpuidRegister kEbx = &kvm_cpuid_entry2::ebx;
constexpr CpuidRegister kEcx = &kvm_cpuid_entry2::ecx;
constexpr CpuidRegister kEdx = &kvm_cpuid_entry2::edx;

constexpr bool kNeeded = true;
constexpr bool kHint = false;

}  // namespace

std::span<const FeatureWord> feature_words() {
  // clang-format off
  static const std::vector<FeatureWord> words{
      {{0x1, 0, kEcx}, kNeeded, {
        {"pni", 0, kV2}, {"ssse3", 9, kV2}, {"cx16", 13, kV2}, {"sse4_1", 19, kV2},
        {"sse4_2", 20, kV2}, {"popcnt", 23, kV2},
        {"fma", 12, kV3}, {"movbe", 22, kV3}, {"xsave", 26, kV3}, {"avx", 28, kV3},
        {"f16c", 29, kV3},
        {"x2apic", 21, kAlways}, {"tsc_deadline_timer", 24, kAlways}, {"hypervisor", 31, kAlways},
        // No level has these, but TLS is slow without them, and servers have had them since 2010.
        {"pclmulqdq", 1, kAlways}, {"aes", 25, kAlways},
        {"pcid", 17}, {"rdrand", 30},
      }},
      {{0x1, 0, kEdx}, kNeeded, {
        {"fpu", 0, kAlways}, {"vme", 1, kAlways}, {"de", 2, kAlways}, {"pse", 3, kAlways},
        {"tsc", 4, kAlways}, {"msr", 5, kAlways}, {"pae", 6, kAlways}, {"mce", 7, kAlways},
        {"cx8", 8, kAlways}, {"apic", 9, kAlways}, {"mtrr", 12, kAlways}, {"pge", 13, kAlways},
        {"mca", 14, kAlways}, {"cmov", 15, kAlways}, {"pat", 16, kAlways}, {"pse36", 17, kAlways},
        {"mmx", 23, kAlways}, {"fxsr", 24, kAlways}, {"sep", 11, kAlways}, {"clflush", 19, kAlways},
        {"sse", 25, kAlways}, {"sse2", 26, kAlways},
        {"ss", 27},
      }},
      {{0x6, 0, kEax}, kHint, {
        {"arat", 2, kAlways},
      }},
      {{0x7, 0, kEbx}, kNeeded, {
        {"bmi1", 3, kV3}, {"avx2", 5, kV3}, {"bmi2", 8, kV3},
        {"avx512f", 16, kV4}, {"avx512dq", 17, kV4}, {"avx512cd", 28, kV4}, {"avx512bw", 30, kV4},
        {"avx512vl", 31, kV4},
        {"fsgsbase", 0}, {"tsc_adjust", 1}, {"fdp_excptn_only", 6}, {"smep", 7}, {"erms", 9},
        {"invpcid", 10}, {"zero_fcs_fds", 13}, {"rdseed", 18}, {"adx", 19}, {"smap", 20},
        {"avx512ifma", 21}, {"clflushopt", 23}, {"clwb", 24}, {"sha_ni", 29},
        // Microcode updates take TSX away, and a guest that had it could then never wake.
        {"hle", 4, kNever}, {"rtm", 11, kNever},
        {"sgx", 2, kNever}, {"mpx", 14, kNever}, {"intel_pt", 25, kNever}, {"avx512pf", 26, kNever},
        {"avx512er", 27, kNever},
      }},
      {{0x7, 0, kEcx}, kNeeded, {
        {"avx512vbmi", 1}, {"umip", 2}, {"pku", 3}, {"avx512_vbmi2", 6}, {"gfni", 8}, {"vaes", 9},
        {"vpclmulqdq", 10}, {"avx512_vnni", 11}, {"avx512_bitalg", 12}, {"avx512_vpopcntdq", 14},
        {"la57", 16}, {"rdpid", 22}, {"cldemote", 25}, {"movdiri", 27}, {"movdir64b", 28},
        // With WAITPKG an idle guest keeps the host's CPU, whereas HLT gives it up.
        {"waitpkg", 5, kNever},
        {"shstk", 7, kNever}, {"bus_lock_detect", 24, kNever}, {"sgx_lc", 30, kNever},
      }},
      {{0x7, 0, kEdx}, kNeeded, {
        {"fsrm", 4}, {"avx512_vp2intersect", 8}, {"md_clear", 10}, {"serialize", 14},
        {"avx512_fp16", 23}, {"spec_ctrl", 26}, {"intel_stibp", 27}, {"flush_l1d", 28},
        {"arch_capabilities", 29}, {"spec_ctrl_ssbd", 31},
        // AMX needs arch_prctl(ARCH_REQ_XCOMP_GUEST_PERM), and adds 8 KiB to each vCPU's state.
        {"amx_bf16", 22, kNever}, {"amx_tile", 24, kNever}, {"amx_int8", 25, kNever},
        {"avx512_4vnniw", 2, kNever}, {"avx512_4fmaps", 3, kNever}, {"tsxldtrk", 16, kNever},
        {"ibt", 20, kNever},
      }},
      {{0x7, 1, kEax}, kNeeded, {
        {"sha512", 0}, {"sm3", 1}, {"sm4", 2}, {"avx_vnni", 4}, {"avx512_bf16", 5},
        {"cmpccxadd", 7}, {"fzrm", 10}, {"fsrs", 11}, {"fsrc", 12}, {"avx_ifma", 23},
        {"amx_fp16", 21, kNever}, {"lam", 26, kNever},
      }},
      {{0x7, 1, kEdx}, kHint, {
        {"prefetchiti", 14},
      }},
      {{0x7, 2, kEdx}, kHint, {
        {"intel_psfd", 0}, {"ipred_ctrl", 1}, {"rrsba_ctrl", 2}, {"ddpd_u", 3}, {"bhi_ctrl", 4},
        {"mcdt_no", 5},
      }},
      // The registers that XSAVE saves.
      {{0xd, 0, kEax}, kNeeded, {
        {"x87_state", 0, kAlways}, {"sse_state", 1, kAlways},
        {"avx_state", 2, kV3},
        {"opmask_state", 5, kV4}, {"zmm_hi256_state", 6, kV4}, {"hi16_zmm_state", 7, kV4},
        {"pkru_state", 9},
        // Linux 6.1's KVM offers XTILECFG without XTILEDATA, and a guest that enables it panics.
        {"xtilecfg_state", 17, kNever}, {"xtiledata_state", 18, kNever},
        {"bndregs_state", 3, kNever}, {"bndcsr_state", 4, kNever},
      }},
      {{0xd, 1, kEax}, kNeeded, {
        {"xsaveopt", 0}, {"xsavec", 1}, {"xgetbv1", 2}, {"xsaves", 3},
        {"xfd", 4, kNever},
      }},
      {{0xd, 1, kEcx}, kNeeded, {
        {"cet_user_state", 11, kNever}, {"cet_kernel_state", 12, kNever},
      }},
      {{0x40000001, 0, kEax}, kNeeded, {
        {"kvm_nop_io_delay", 1, kAlways}, {"kvmclock", 3, kAlways}, {"kvm_steal_time", 5, kAlways},
        {"kvm_pv_eoi", 6, kAlways}, {"kvm_pv_unhalt", 7, kAlways}, {"kvm_pv_tlb_flush", 9, kAlways},
        {"kvm_pv_send_ipi", 11, kAlways}, {"kvm_poll_control", 12, kAlways},
        {"kvm_pv_sched_yield", 13, kAlways}, {"kvmclock_stable", 24, kAlways},
        // A guest's task that waited for a page at a save would depend on the next host to wake it.
        {"kvm_async_pf", 4, kNever},
        {"kvmclock_v1", 0, kNever},
      }},
      {{0x80000001, 0, kEcx}, kNeeded, {
        {"lahf_lm", 0, kV2},
        {"abm", 5, kV3},
        {"topoext", 22, kAlways},
        {"cmp_legacy", 1}, {"cr8_legacy", 4}, {"sse4a", 6}, {"misalignsse", 7},
        {"3dnowprefetch", 8}, {"osvw", 9}, {"xop", 11}, {"fma4", 16}, {"tbm", 21},
      }},
      {{0x80000001, 0, kEdx}, kNeeded, {
        {"syscall", 11, kAlways}, {"nx", 20, kAlways}, {"rdtscp", 27, kAlways}, {"lm", 29, kAlways},
        {"mmxext", 22}, {"fxsr_opt", 25}, {"pdpe1gb", 26},
        {"3dnowext", 30, kNever}, {"3dnow", 31, kNever},
        // AMD repeats these from leaf 1.
        {"fpu", 0, kAlways}, {"vme", 1, kAlways}, {"de", 2, kAlways}, {"pse", 3, kAlways},
        {"tsc", 4, kAlways}, {"msr", 5, kAlways}, {"pae", 6, kAlways}, {"mce", 7, kAlways},
        {"cx8", 8, kAlways}, {"apic", 9, kAlways}, {"mtrr", 12, kAlways}, {"pge", 13, kAlways},
        {"mca", 14, kAlways}, {"cmov", 15, kAlways}, {"pat", 16, kAlways}, {"pse36", 17, kAlways},
        {"mmx", 23, kAlways}, {"fxsr", 24, kAlways},
      }},
      {{0x80000007, 0, kEdx}, kHint, {
        {"invariant_tsc", 8, kAlways},
      }},
      {{0x80000008, 0, kEbx}, kHint, {
        {"clzero", 0}, {"xsaveerptr", 2}, {"wbnoinvd", 9}, {"amd_ibpb", 12}, {"amd_ibrs", 14},
        {"amd_stibp", 15}, {"amd_stibp_always_on", 17}, {"amd_ssbd", 24}, {"virt_ssbd", 25},
        {"amd_ssb_no", 26}, {"amd_psfd", 28}, {"amd_ibpb_ret", 30},
      }},
      {{0x80000021, 0, kEax}, kHint, {
        {"no_nested_data_bp", 0}, {"wrmsr_xx_base_ns", 1}, {"lfence_rdtsc", 2}, {"verw_clear", 5},
        {"null_sel_clr_base", 6}, {"autoibrs", 8}, {"sbpb", 27}, {"ibpb_brtype", 28},
        {"srso_no", 29},
      }},
  };
  // clang-format on
  return words;
}

uint32_t CpuidWord::in(const CpuidTable& table) const {
  const auto found = std::ranges::find_if(table, [this](const kvm_cpuid_entry2& entry) {
    return entry.function == leaf && entry.index == subleaf;
  });
  return found == table.end() ? 0 : (*found).*word;
}

std::vector<std::string_view> feature_names(const CpuidTable& table) {
  std::vector<std::string_view> names;
  for (const FeatureWord& word : feature_words()) {
    const uint32_t bits = word.place.in(table);
    for (const Feature& feature : word.features) {
      if ((bits >> feature.bit & 1) != 0) {
        names.push_back(feature.name);
      }
    }
  }
  return names;
}

}  // namespace hutch::vmm
