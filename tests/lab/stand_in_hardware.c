// SPDX-License-Identifier: GPL-2.0
// Stands in for hardware that QEMU lacks: a powercap zone and a frequency driver with turbo.
// The kernel's powercap and cpufreq cores, sysfs and udev above it are the real ones.
#include <linux/cpufreq.h>
#include <linux/module.h>
#include <linux/powercap.h>
#include <linux/timekeeping.h>

static struct powercap_control_type *control;
static struct powercap_zone zone;

static int energy(struct powercap_zone *unused, u64 *microjoules)
{
	*microjoules = ktime_get_ns() / 20; // 50 W
	return 0;
}

static int range(struct powercap_zone *unused, u64 *microjoules)
{
	*microjoules = 262143328850ULL;
	return 0;
}

static int release(struct powercap_zone *unused) { return 0; }
static int get_limit(struct powercap_zone *unused, int id, u64 *value) { return -ENODATA; }
static int set_limit(struct powercap_zone *unused, int id, u64 value) { return -ENODATA; }

static const struct powercap_zone_ops zone_ops = {
	.release = release,
	.get_energy_uj = energy,
	.get_max_energy_range_uj = range,
};
static const struct powercap_zone_constraint_ops limit_ops = {
	.get_power_limit_uw = get_limit,
	.set_power_limit_uw = set_limit,
	.get_time_window_us = get_limit,
	.set_time_window_us = set_limit,
};

static int start_cpu(struct cpufreq_policy *policy)
{
	policy->min = policy->cpuinfo.min_freq = 1000000;
	policy->max = policy->cpuinfo.max_freq = 2000000;
	policy->policy = CPUFREQ_POLICY_POWERSAVE;
	return 0;
}

static int verify(struct cpufreq_policy_data *policy) { return 0; }
static int set_policy(struct cpufreq_policy *policy) { return 0; }
static int set_boost(struct cpufreq_policy *policy, int state) { return 0; }

static struct cpufreq_driver frequency = {
	.name = "stand-in",
	.flags = CPUFREQ_CONST_LOOPS,
	.init = start_cpu,
	.verify = verify,
	.setpolicy = set_policy,
	.set_boost = set_boost,
	.boost_enabled = true,
};

static int __init load(void)
{
	control = powercap_register_control_type(NULL, "intel-rapl", NULL);
	if (IS_ERR(control))
		return PTR_ERR(control);
	if (IS_ERR(powercap_register_zone(&zone, control, "package-0", NULL, &zone_ops, 0, &limit_ops)))
		return -EINVAL;
	return cpufreq_register_driver(&frequency);
}
module_init(load);
MODULE_LICENSE("GPL");
