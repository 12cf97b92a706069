hwcheck_base_package_folder: {form: path}
