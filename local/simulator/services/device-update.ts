import { apiVersion, ok, Refusal, type Service } from "../protocol.ts";
import { router } from "../router.ts";
import { isoTime, withDefaults } from "../values.ts";
import { find, plainRoutes, type PlainType } from "./plain-types.ts";

const VERSIONS = /^(2022-10-01|2022-07-01-preview|2021-06-01-preview)$/;

const groups: PlainType = {
  path: "/deviceUpdate/:instance/management/groups/:group",
  noun: "Group",
  versions: VERSIONS,
  accept({ call, body, name, old }) {
    if (apiVersion(call) !== "2021-06-01-preview") {
      throw new Refusal(405, "MethodNotAllowed", "The service makes a group when a device reports in.");
    }
    const createdDateTime = old?.createdDateTime ?? isoTime(call.now);
    return { ...withDefaults(body, { groupType: "IoTHubTag", createdDateTime }), groupId: name, deviceCount: 0 };
  },
};

const deployments: PlainType = {
  path: `${groups.path}/deployments/:id`,
  noun: "Deployment",
  versions: VERSIONS,
  required: ["deploymentId", "groupId", "startDateTime", "update"],
  accept({ body, name, names: [, group] }) {
    if (!/^[^A-Z&^[\]{}|<>/\\"]{1,73}$/.test(name) || body.deploymentId !== name || body.groupId !== group) {
      throw new Refusal(400, "BadRequest", "deploymentId and groupId must be valid and equal to those in the URL.");
    }
    return { ...body, deviceClassSubgroups: [], isCanceled: false, isRetried: false, isCloudInitiatedRollback: false };
  },
};

/** The first preview, whose client sends no api-version. */
const oldGroups: PlainType = {
  path: "/deviceUpdate/:instance/v2/management/groups/:id",
  noun: "Group",
  deleted: 200,
  accept: ({ body, name }) => ({ ...body, groupId: name, deviceCount: 0 }),
};

const oldDeployments: PlainType = {
  path: "/deviceUpdate/:instance/v2/management/deployments/:id",
  noun: "Deployment",
  deleted: 200,
  accept: ({ body, name }) => ({
    ...body,
    deploymentId: name,
    isCanceled: false,
    isRetried: false,
    isCompleted: false,
  }),
};

export const deviceUpdate: Service = {
  audiences: { ".api.adu.microsoft.com": ["https://api.adu.microsoft.com"] },
  serve: router({
    ...plainRoutes([groups, deployments, oldGroups, oldDeployments]),
    [`${deployments.path}/status`]: {
      GET(call, ...names) {
        const { groupId = null } = find(call, deployments, ...names).body;
        return ok({ groupId, deploymentState: "Active", subgroupStatus: [] });
      },
    },
  }),
};
