subdir('files')
subdir('saturation')
