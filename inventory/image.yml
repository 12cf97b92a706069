# The unbooted image of a diskless cluster. docs/guides/provision-an-image.md has the steps around this. As root:
#   ansible-playbook -i inventory/image.yml setup.yml -e ansible_host=/srv/images/compute
all:
  hosts:
    image:
      ansible_host: /srv/images/compute
      # hwcheck.node.hwcheck_chroot where the collection is installed
      ansible_connection: hwcheck_chroot
      ansible_become: false
      # What the image needs of this machine while it is set up, such as a repository in /install.
      ansible_image_mounts: []
