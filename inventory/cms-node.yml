# A node for measuring CMS software. For one that needs perfctr, see docs/perfctr.md.
all:
  hosts:
    cmsperf01:
      hwcheck_site_enabled: true
      hwcheck_site_cms_sw_dir: /cvmfs/cms.cern.ch
      # CVMFS is read-only, so SITECONF goes elsewhere.
      hwcheck_site_cms_path: /opt/cms
      hwcheck_site_cms_scram_arch: el9_amd64_gcc12
      hwcheck_site_cms_name: T3_XX_Example
      hwcheck_site_work_areas:
        - {path: /data/work, variable: WORKAREA, per_user: true}
